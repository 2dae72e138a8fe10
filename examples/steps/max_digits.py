"""Removes documents that are mostly digits: --step digits='python3 max_digits.py'"""

import json
import sys

for line in sys.stdin:
    batch = json.loads(line)
    answers = []
    for document in batch["documents"]:
        share = sum(map(str.isdigit, document["text"])) / len(document["text"])
        reason = "digits" if share > batch["settings"].get("max_share", 0.5) else None
        answers.append({"id": document["id"], "fields": {"digit_share": share}, "remove": reason})
    print(json.dumps(answers), flush=True)
