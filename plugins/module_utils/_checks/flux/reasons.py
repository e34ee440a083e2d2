# SPDX-License-Identifier: GPL-3.0-or-later
"""The reasons of this package's findings."""

from __future__ import annotations

from ..._model.reasons import Reason

FLUX_RECONCILING = Reason(
    "FluxReconciling",
    "It is at work, or has not seen its change yet.",
    remedy="Wait.",
)
FLUX_FAILING = Reason(
    "FluxFailing",
    "It fails, and will retry.",
    remedy="See its cause, or its events.",
)
FLUX_STALLED = Reason(
    "FluxStalled",
    "It has stopped retrying.",
    remedy="Mend the cause, then reconcile it.",
)
FLUX_DELETING = Reason(
    "FluxDeleting",
    "It is being deleted, and so is not resumed either.",
    remedy="Wait.",
)
FLUX_DEPENDENCY_NOT_READY = Reason(
    "FluxDependencyNotReady",
    "It waits for another.",
    remedy="See its cause.",
)
FLUX_DEPENDENCY_MISSING = Reason(
    "FluxDependencyMissing",
    "Its source or dependency does not exist.",
    remedy="Create it.",
)
FLUX_DEPENDENCY_SUSPENDED = Reason(
    "FluxDependencySuspended",
    "That is suspended, and not ready.",
    remedy="Resume it.",
)
FLUX_REQUIRED_MISSING = Reason(
    "FluxRequiredMissing",
    "A required object does not exist.",
    remedy="Check its kind and name.",
)
FLUX_REQUIRED_SUSPENDED = Reason(
    "FluxRequiredSuspended",
    "A required object is suspended.",
    remedy="List it in `coldstart_flux_resume`.",
)
FLUX_SUSPENDED = Reason(
    "FluxSuspended",
    "A suspended object is listed there.",
    remedy="Startup resumes it.",
)
FLUX_RESUME_MISSING = Reason(
    "FluxResumeMissing",
    "A listed object does not exist, which fails the run.",
    remedy="Check its kind and name.",
)
FLUX_IGNORED_MISSING = Reason(
    "FluxIgnoredMissing",
    "An ignored name does not exist, but nearly names an object, which is left alone.",
    remedy="Correct or remove it.",
)
FLUX_NOT_FRESH = Reason(
    "FluxNotFresh",
    "It has not reconciled during this run.",
    remedy="Wait.",
)
FLUX_RETRY_DUE = Reason(
    "FluxRetryDue",
    "Nothing is known to hold it up any more.",
    remedy="Startup asks it to reconcile.",
)
HELM_RETRIES_EXHAUSTED = Reason(
    "HelmRetriesExhausted",
    "A release has spent its retries.",
    remedy="Startup resets it once, when all it needs is healthy.",
)
HELM_RESET_SPENT = Reason(
    "HelmResetSpent",
    "Helm tried again after that, and failed.",
    remedy="Mend the cause, then reset it yourself.",
)
HELM_RESET_LOST = Reason(
    "HelmResetLost",
    "Helm made no attempt after three resets.",
    remedy="See that its source still has the chart, then reset it yourself.",
)
HELM_RESET_WORKED = Reason(
    "HelmResetWorked",
    "It is Ready after that.",
    remedy="Startup removes its note.",
)
HELM_RESET_COULD_UNINSTALL = Reason(
    "HelmResetCouldUninstall",
    "Another failure would uninstall a release with data, so it is neither reset nor resumed.",
    remedy="Back the data up, then do it yourself.",
)
IMMUTABLE_JOB = Reason(
    "ImmutableJob",
    "A failed Job blocks an apply.",
    remedy="Startup replaces it.",
)
IMMUTABLE_JOB_COMPLETED = Reason(
    "ImmutableJobCompleted",
    "A completed one does.",
    remedy="If it may run twice, set `coldstart_flux_rerun_completed`.",
)
IMMUTABLE_JOB_RUNNING = Reason(
    "ImmutableJobRunning",
    "A running one does.",
    remedy="Let it finish.",
)
IMMUTABLE_JOB_HOLDS_DATA = Reason(
    "ImmutableJobHoldsData",
    "A claim would be deleted with the Job.",
    remedy="Save its data, then delete the Job.",
)
IMMUTABLE_JOB_NOT_OWNED = Reason(
    "ImmutableJobNotOwned",
    "It lacks that owner's labels.",
    remedy="Delete it yourself, if nobody needs it.",
)
IMMUTABLE_JOB_AMBIGUOUS = Reason(
    "ImmutableJobAmbiguous",
    "Several Jobs fit the name.",
    remedy="Delete the right one.",
)
IMMUTABLE_JOB_ERROR_TRUNCATED = Reason(
    "ImmutableJobErrorTruncated",
    "Flux cut the error off before its cause.",
    remedy="Confirm it in the controller's log.",
)
