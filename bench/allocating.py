"""Work for python3 that allocates all the time."""
import json
import sys

records = [{"id": number, "name": f"item {number}", "tags": ["a", "b", str(number)]} for number in range(2000)]
for _ in range(int(sys.argv[1])):
    records = sorted(json.loads(json.dumps(records)), key=lambda record: record["name"])
