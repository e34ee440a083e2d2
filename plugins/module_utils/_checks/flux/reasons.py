# SPDX-License-Identifier: GPL-3.0-or-later
"""The reason codes of the Flux checks."""

from __future__ import annotations

from ..._model.reasons import Reason

FLUX_RECONCILING = Reason(
    "FluxReconciling",
    "A Flux object is not Ready because Flux is still reconciling it, or has not picked up its latest change yet.",
    remedy="Give Flux time to finish; the playbook `startup` waits for it. If the object stays like this, run `flux "
    "events --for KIND/NAME -n NAMESPACE` and check that the pods in `flux-system` are running.",
)
FLUX_FAILING = Reason(
    "FluxFailing",
    "The last reconciliation of a Flux object failed, so its changes may not be applied. Flux will retry by itself.",
    remedy="Fix the error that the message quotes, starting with any cause that the report shows for it. For more "
    "detail, run `flux events --for KIND/NAME -n NAMESPACE`.",
)
FLUX_STALLED = Reason(
    "FluxStalled",
    "A Flux object has failed and Flux has stopped retrying it, so it will not recover by itself.",
    remedy="Fix the error that the message quotes. Then run the `flux reconcile` command in the finding, which "
    "includes `--reset` for a HelmRelease.",
)
FLUX_DELETING = Reason(
    "FluxDeleting",
    "A Flux object is being deleted. If it is also suspended, it is not resumed, because Flux could then delete what "
    "the object has applied.",
    remedy="Wait for the deletion to finish. If it hangs, run `flux events --for KIND/NAME -n NAMESPACE`. Back up the "
    "data of a suspended object before you run `flux resume` on it.",
)
FLUX_DEPENDENCY_NOT_READY = Reason(
    "FluxDependencyNotReady",
    "Flux does not reconcile an object because one of the objects in its `dependsOn` is not Ready.",
    remedy="Fix the dependency that the message names; Flux then continues by itself. `flux get all -A` shows the "
    "state of every Flux object.",
)
FLUX_DEPENDENCY_MISSING = Reason(
    "FluxDependencyMissing",
    "A Flux object refers to a source or a dependency that does not exist, so Flux cannot reconcile it.",
    remedy="If Flux is not about to create the missing object that the message names, create it, or correct the "
    "reference to it.",
)
FLUX_DEPENDENCY_SUSPENDED = Reason(
    "FluxDependencySuspended",
    "A Flux object waits for a source or a dependency that is suspended and not Ready, so it would wait forever.",
    remedy="If the suspended object should run, resume it with `flux resume`, or add it to `coldstart_flux_resume` "
    "and run `startup` again.",
)
FLUX_REQUIRED_MISSING = Reason(
    "FluxRequiredMissing",
    "A Flux object that is listed in `coldstart_flux_required` does not exist.",
    remedy="Compare its kind, namespace and name with the output of `flux get all -A`, and check that Flux is "
    "installed. Then run the playbook again.",
)
FLUX_REQUIRED_SUSPENDED = Reason(
    "FluxRequiredSuspended",
    "A Flux object that is listed in `coldstart_flux_required` is suspended, so Flux does not reconcile it.",
    remedy="If the object should run, resume it with `flux resume`, or add it to `coldstart_flux_resume` and run "
    "`startup` again.",
)
FLUX_SUSPENDED = Reason(
    "FluxSuspended",
    "A Flux object that is listed in `coldstart_flux_resume` is still suspended.",
    remedy="If the status is `repaired`, there is nothing to do. Otherwise run the playbook `startup`, which resumes "
    "the object.",
)
FLUX_RESUME_MISSING = Reason(
    "FluxResumeMissing",
    "A Flux object that is listed in `coldstart_flux_resume` does not exist, which fails the run.",
    remedy="Compare the entry with the output of `flux get all -A`, and correct or remove it. Write any kind other "
    "than a Kustomization as `Kind/namespace/name`. Then run the playbook again.",
)
FLUX_IGNORED_MISSING = Reason(
    "FluxIgnoredMissing",
    "An entry in `coldstart_flux_ignored` matches no Flux object, but looks like a typo for one that exists. That "
    "object is not repaired, in case you meant it.",
    remedy="Correct the entry to the name that the message suggests, or remove it from `coldstart_flux_ignored`. "
    "Then run the playbook again.",
)
FLUX_NOT_FRESH = Reason(
    "FluxNotFresh",
    "`coldstart_flux_fresh` is set, and a Flux object has not reconciled during this run yet, so its status may be "
    "out of date.",
    remedy="If the status is `repaired`, there is nothing to do. Otherwise run the playbook `startup`, which asks "
    "Flux to reconcile the object and waits for it. If nothing happens, check that the pods in `flux-system` are "
    "running.",
)
FLUX_RETRY_DUE = Reason(
    "FluxRetryDue",
    "A Flux object is not Ready, but nothing is known to block it any more. It is only waiting for Flux's next retry.",
    remedy="If the status is `repaired`, there is nothing to do. Otherwise run the playbook `startup`, which asks "
    "Flux to retry at once.",
)
HELM_RETRIES_EXHAUSTED = Reason(
    "HelmRetriesExhausted",
    "A HelmRelease has used up its install or upgrade retries, so Flux does not try again until the release is reset "
    "or changed.",
    remedy="If the status is `repaired`, there is nothing to do. Otherwise run the playbook `startup`, which has "
    "Flux retry the release once, as soon as everything that it needs is healthy. If the release waits for something "
    "outside `coldstart_namespaces`, run without that variable.",
)
HELM_RESET_SPENT = Reason(
    "HelmResetSpent",
    "The playbook `startup` has already reset this HelmRelease once, and Helm's new attempt failed too. The release "
    "is not reset again automatically.",
    remedy="Fix the Helm error that the message quotes. Then run `flux reconcile helmrelease NAME -n NAMESPACE "
    "--reset`.",
)
HELM_RESET_LOST = Reason(
    "HelmResetLost",
    "The playbook `startup` reset a HelmRelease three times, but Helm never made a new attempt. This happens when "
    "Flux cannot load the chart.",
    remedy="Check with `flux get sources all -A` that the release's source still has the chart. Then run `flux "
    "reconcile helmrelease NAME -n NAMESPACE --reset`.",
)
HELM_RESET_WORKED = Reason(
    "HelmResetWorked",
    "The playbook `startup` once had Flux retry this failed HelmRelease, and the release is now Ready. Only the "
    "annotation `coldstart.k8s/reset`, which recorded that retry, is left.",
    remedy="There is nothing to do. The annotation is harmless, and `startup` removes it, in this run or in its next.",
)
HELM_RESET_COULD_UNINSTALL = Reason(
    "HelmResetCouldUninstall",
    "A HelmRelease needs another attempt, but if that attempt failed, Flux would uninstall the release and could "
    "delete its data. So the release is not reset or resumed, and a Job that blocks it is not replaced.",
    remedy="Back up the data that the message names. Then run the command in the finding yourself.",
)
IMMUTABLE_JOB = Reason(
    "ImmutableJob",
    "Flux cannot apply a change to a finished Job, because a Job's pod template is immutable. The code also appears "
    "when an earlier run was interrupted while it replaced such a Job.",
    remedy="If the status is `repaired`, there is nothing to do. Otherwise run the playbook `startup`, which deletes "
    "the Job and has Flux create it again. If `coldstart_flux_heal` is false, run the command in the finding "
    "yourself.",
)
IMMUTABLE_JOB_COMPLETED = Reason(
    "ImmutableJobCompleted",
    "Flux cannot apply a change to a completed Job, because a Job's pod template is immutable. The Job is kept, "
    "because replacing it would run it a second time.",
    remedy="If the Job is safe to run twice, run `startup` again with `-e coldstart_flux_rerun_completed=true`.",
)
IMMUTABLE_JOB_RUNNING = Reason(
    "ImmutableJobRunning",
    "Flux cannot apply a change to a running Job, because a Job's pod template is immutable. A running Job is never "
    "deleted.",
    remedy="Wait until the Job has finished, then run `startup` again.",
)
IMMUTABLE_JOB_HOLDS_DATA = Reason(
    "ImmutableJobHoldsData",
    "Flux cannot apply a change to a Job, because a Job's pod template is immutable. The Job is kept, because "
    "deleting it would also delete data, such as a PersistentVolumeClaim that it owns.",
    remedy="Save the data that the message names, if you need it. Then delete the Job and reconcile, with the "
    "command in the finding.",
)
IMMUTABLE_JOB_NOT_OWNED = Reason(
    "ImmutableJobNotOwned",
    "A Kustomization or HelmRelease cannot apply a change to an immutable Job. The Job is kept, because it lacks "
    "that Flux object's labels and may belong to someone else.",
    remedy="If nobody else needs the Job, delete it and reconcile, with the command in the finding.",
)
IMMUTABLE_JOB_AMBIGUOUS = Reason(
    "ImmutableJobAmbiguous",
    "A Flux error names an immutable Job without its namespace, and Jobs in several namespaces have that name. None "
    "of them is deleted.",
    remedy="Find out which of the Jobs in the message has a changed template. Delete that one with `kubectl delete "
    "job NAME -n NAMESPACE`, then run the `flux reconcile` command in the finding.",
)
IMMUTABLE_JOB_ERROR_TRUNCATED = Reason(
    "ImmutableJobErrorTruncated",
    "A Flux error says that a Job is invalid, but the text is cut off before the cause. The Job's immutable template "
    "is the likely cause, but the Job is not deleted without proof.",
    remedy="Look for `field is immutable` in the log of kustomize-controller or helm-controller. If it is there, "
    "delete the Job and reconcile, with the command in the finding.",
)
