#!/usr/bin/env bash
# The whole job with curl: examples/curl.sh NAME FILE...
# The dataset is unpacked into the folder NAME. Running it again repeats no work.
set -euo pipefail
name=$1 && shift
api() {
    curl --silent --show-error --fail-with-body --globoff ${CORPUSMILL_TOKEN:+--oauth2-bearer "$CORPUSMILL_TOKEN"} \
        "${CORPUSMILL_SERVER:-http://localhost:8080}/v1/$1" "${@:2}"
}

for file in "$@"; do
    api "corpora/$name-raw/files/" --upload-file "$file" --write-out '\n'
done

spec='{"corpus": "'$name'-raw", "output": "'$name'", "clean": {}, "train": {}, "pack": {}}'
# The key makes each further request a wait for the same job.
until job=$(api 'jobs?wait=60' --header "Idempotency-Key: $name" --data "$spec") || { echo "$job" >&2 && exit 1; }
    ! grep --quiet '"finished_at":null' <<<"$job"; do :; done
# A job that failed is a 200 too.
grep --quiet '"state":"succeeded"' <<<"$job" || { echo "$job" >&2 && exit 1; }

mkdir -p "$name"
api "datasets/$name/archive" | tar x -C "$name"
echo "The dataset is in $name/."
