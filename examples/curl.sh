#!/usr/bin/env bash
# The whole job with curl: examples/curl.sh NAME FILE...
# The dataset is unpacked into the folder NAME. Running it again repeats no work, unless it has new files.
set -euo pipefail
name=$1 && shift
api() {
    curl --silent --show-error --fail-with-body --globoff ${CORPUSMILL_TOKEN:+--oauth2-bearer "$CORPUSMILL_TOKEN"} \
        "${CORPUSMILL_SERVER:-http://localhost:8080}/v1/$1" "${@:2}"
}

for file in "$@"; do
    api "corpora/$name-raw/files/" --upload-file "$file" --write-out '\n'
done

# A key stands for one job on one version of the corpus, so it has the corpus's fingerprint.
output=$name-$(api "corpora/$name-raw" | sed -E 's/.*"fingerprint":"(.{12}).*/\1/')
spec='{"corpus": "'$name'-raw", "output": "'$output'", "clean": {}, "train": {}, "pack": {"trainer": "transformers"}}'
# The key makes each further request a wait for the same job.
until job=$(api 'jobs?wait=60' --header "Idempotency-Key: $output" --data "$spec") || { echo "$job" >&2 && exit 1; }
    ! grep --quiet '"finished_at":null' <<<"$job"; do :; done
# A job that failed is a 200 too.
grep --quiet '"state":"succeeded"' <<<"$job" || { echo "$job" >&2 && exit 1; }

mkdir -p "$name"
# An earlier dataset may have had another number of parts.
rm -f "$name"/*/data-*.arrow
api "datasets/$output/archive" | tar x -C "$name"
echo "The dataset is in $name/."
