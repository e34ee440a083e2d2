# SPDX-License-Identifier: GPL-3.0-or-later
"""Kubernetes' own rules for selectors, node affinity and tolerations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .._model.objects import Data

REQUIRED_AFFINITY = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"
VOLUME_AFFINITY = "spec.nodeAffinity.required.nodeSelectorTerms"


def meets(requirement: Data, labels: Mapping[str, str]) -> bool:
    value, values = labels.get(requirement.text("key")), requirement.texts("values")
    match requirement.text("operator"):
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case "Gt" | "Lt" as operator:
            try:
                difference = int(value or "") - int(values[0])
            except (ValueError, IndexError):
                return False
            return difference > 0 if operator == "Gt" else difference < 0
    return False


def selects(selector: Data, labels: Mapping[str, str]) -> bool:
    """Return whether a label selector matches the labels. An empty selector matches everything."""
    return selector.strings("matchLabels").items() <= labels.items() and all(
        meets(requirement, labels) for requirement in selector.each("matchExpressions")
    )


def fits_terms(terms: list[Data], name: str, labels: Mapping[str, str]) -> bool:
    """Return whether a node matches any of the node selector terms, or there are none. An empty term never matches."""
    return not terms or any(
        bool(term.each("matchExpressions") or term.each("matchFields"))
        and all(meets(each, labels) for each in term.each("matchExpressions"))
        and all(meets(each, {"metadata.name": name}) for each in term.each("matchFields"))
        for term in terms
    )


def fits_node(spec: Data, name: str, labels: Mapping[str, str]) -> bool:
    """Return whether a pod spec's nodeSelector and required affinity allow a node."""
    selector = spec.strings("nodeSelector")
    return selector.items() <= labels.items() and fits_terms(spec.each(REQUIRED_AFFINITY), name, labels)


def tolerates(toleration: Data, taint: Data) -> bool:
    if toleration.text("effect") not in ("", taint.text("effect")):
        return False
    if toleration.text("key") not in ("", taint.text("key")):
        return False
    return toleration.text("operator") == "Exists" or toleration.text("value") == taint.text("value")


def untolerated(taints: Iterable[Data], tolerations: list[Data]) -> list[Data]:
    """Return the taints that keep a new pod off a node."""
    return [
        taint
        for taint in taints
        if taint.text("effect") != "PreferNoSchedule" and not any(tolerates(each, taint) for each in tolerations)
    ]


def taint_text(taint: Data) -> str:
    value = f"={taint.text('value')}" if taint.text("value") else ""
    return f"{taint.text('key')}{value}:{taint.text('effect')}"
