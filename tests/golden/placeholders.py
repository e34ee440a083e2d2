# SPDX-License-Identifier: GPL-3.0-or-later
"""Swap what differs from one lab to the next for placeholders, and back."""

import base64
import hashlib
import json
import re
import time
from collections import Counter

from tests.lab.api import condition, key_of

# Their UIDs are worth a name. Any other is only "<uid>".
KINDS = {"Namespace", "Node", "Pod", "PersistentVolumeClaim", "PersistentVolume", "ConfigMap", "ServiceAccount"}
GROUPS = ("apps", "batch", "admissionregistration.k8s.io", "fluxcd.io", "longhorn.io", "azure.io", "nebula-graph.io")
OURS = "coldstart.k8s/"

UID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
DIGEST = re.compile(r"(?<![0-9a-f])[0-9a-f]{12}$")
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")
UID_LIST = re.compile(rf"\['{UID.pattern}'(?:, '{UID.pattern}')+\]")

# A module runs this first. It keeps each text that is hashed, since that is what makes an id.
KEEP_HASHED = """
import hashlib, json
def keeping(data=b"", *, sha256=hashlib.sha256, **options):
    with open({path!r}, "a") as kept:
        print(json.dumps(bytes(data).decode(errors="replace")), file=kept)
    return sha256(data, **options)
hashlib.sha256 = keeping
"""


def digest(text):
    """As the release shortens a text for an id."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class Placeholders:
    """An object's successor of the same name is "#2". A generated name gets a number, in the order of the names."""

    def __init__(self, lab):
        self._lab = lab
        self._uids, self._names, self._counts, self._hashed = {}, {}, Counter(), {}
        self._others = {base64.b64encode(lab.ca_file.read_bytes()).decode(): "<certificate authority>"}
        for node in lab.api.list("Node"):
            if condition(node)["status"] != "True":
                self._others[condition(node)["lastTransitionTime"]] = f"<outage of {key_of(node)}>"
        self.learn(*(each.name for each in lab.api.discover() if each.name in KINDS or each.group.endswith(GROUPS)))

    def learn(self, *kinds):
        listed = (obj for kind in kinds for obj in self._lab.api.list(kind))
        # Dead pods come before those that have replaced them, whatever their names.
        for obj in sorted(listed, key=lambda obj: (obj.get("status") or {}).get("phase") != "Failed"):
            metadata = obj["metadata"]
            if metadata["uid"] in self._uids:
                continue
            if stem := _stem(obj):
                self._names[metadata["name"]] = f"<{stem} {self._next(metadata.get('namespace'), stem)}>"
            name = self._names.get(metadata["name"], metadata["name"]).strip("<>")
            group = obj["apiVersion"].partition("/")[0]
            kind = f"Node.{group}" if obj["kind"] == "Node" and group != "v1" else obj["kind"]
            label = f"{kind} {'/'.join(filter(None, (metadata.get('namespace'), name)))}"
            number = self._next(label)
            self._uids[metadata["uid"]] = f"<uid of {label}{f' #{number}' * (number > 1)}>"

    def learn_hashed(self, path):
        self._hashed |= {digest(text): text for text in map(json.loads, path.read_text().splitlines())}

    def hide(self, value):
        """Our annotations hold JSON, which is opened. A digest becomes "sha256(the text that it is of)"."""
        if isinstance(value, dict):
            return {key: self.hide(_opened(key, each)) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(self.hide, value)]
        if isinstance(value, int) and abs(value - time.time()) < 86400:
            return "<seconds>"
        return self._hide_text(value) if isinstance(value, str) else value

    def fill(self, value, now):
        """The reverse of `hide`, with `now` for each time."""
        if isinstance(value, dict):
            return {key: _closed(key, self.fill(each, now)) for key, each in value.items()}
        if isinstance(value, list):
            return [self.fill(each, now) for each in value]
        if value == "<seconds>":
            return int(now)
        return self._fill_text(value, now) if isinstance(value, str) else value

    def _hide_text(self, text):
        if (found := DIGEST.search(text)) and found[0] in self._hashed:
            return f"{text[: found.start()]}sha256({self._hide_text(self._hashed[found[0]])})"
        text = UID_LIST.sub(self._hide_list, text)
        for real, placeholder in (self._names | self._uids | self._others).items():
            text = text.replace(real, placeholder)
        return TIME.sub(lambda found: "<microtime>" if found[1] else "<time>", UID.sub("<uid>", text))

    def _hide_list(self, found):
        uids = UID.findall(found[0])
        hidden = sorted(self._uids.get(each, "<uid>") for each in uids)
        return f"sorted[{', '.join(hidden)}]" if uids == sorted(uids) else found[0]

    def _fill_text(self, text, now):
        real = {hidden: each for each, hidden in (self._names | self._uids | self._others).items()}
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now))
        real |= {"<time>": f"{stamp}Z", "<microtime>": f"{stamp}.000000Z"}
        text = re.sub("<[^<>]+>", lambda found: real[found[0]], text)
        text = re.sub(r"sorted\[(.*?)\]", lambda found: str(sorted(found[1].split(", "))), text)
        while "sha256(" in text:
            text = re.sub(r"sha256\(([^()]*)\)", lambda found: digest(found[1]), text)
        return text

    def _next(self, *key):
        self._counts[key] += 1
        return self._counts[key]


def _stem(obj):
    """What a generated name is named after. A StatefulSet's pods only claim to have one."""
    metadata = obj["metadata"]
    if obj["kind"] == "PersistentVolume":
        return f"volume of {obj['spec']['claimRef']['name']}"
    if obj["kind"] == "Pod" and "generateName" in metadata and metadata["ownerReferences"][0]["kind"] != "StatefulSet":
        return f"pod of {metadata['labels'].get('app', metadata['generateName'])}"
    return None


def _opened(key, value):
    return json.loads(value) if key.startswith(OURS) and isinstance(value, str) else value


def _closed(key, value):
    is_record = key.startswith(OURS) and isinstance(value, dict)
    return json.dumps(value, sort_keys=True, separators=(",", ":")) if is_record else value
