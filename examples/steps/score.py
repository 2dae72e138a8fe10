"""Sets a field to a label's score from any classifier that `transformers` loads.

--step score='python3 score.py MODEL', with the settings `field`, and `label` if the model has several.
"""

import json
import sys

import torch
from transformers import pipeline

classifier = pipeline("text-classification", sys.argv[1], device="cuda" if torch.cuda.is_available() else "cpu")
# A model with one output is a regression, whose value is not to be squeezed into a probability.
function = "none" if classifier.model.config.num_labels == 1 else None

for line in sys.stdin:
    batch = json.loads(line)
    settings, documents = batch["settings"], batch["documents"]
    label = settings.get("label", classifier.model.config.id2label[0])
    texts = [document["text"] for document in documents]
    results = classifier(texts, batch_size=16, truncation=True, top_k=None, function_to_apply=function)
    answers = []
    for document, result in zip(documents, results):
        scores = {entry["label"]: entry["score"] for entry in result}
        answers.append({"id": document["id"], "fields": {settings.get("field", "score"): scores[label]}})
    print(json.dumps(answers), flush=True)
