---
# Bind one of these to the account that runs the runbooks. docs/access.md says what each optional rule is for.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: coldstart-audit
rules:
  - apiGroups: [""]
    resources: [events, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, services]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, volumeattachments]
    verbs: [get, list, watch]
  - apiGroups: [longhorn.io]
    resources: [engines, nodes, replicas, settings, volumes]
    verbs: [get, list, watch]
  - apiGroups:
      - apps.nebula-graph.io
      - eno.azure.io
      - fence-agents-remediation.medik8s.io
      - helm.toolkit.fluxcd.io
      - kustomize.toolkit.fluxcd.io
      - machine-deletion-remediation.medik8s.io
      - remediation.medik8s.io
      - self-node-remediation.medik8s.io
      - source.toolkit.fluxcd.io
    resources: ["*"]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: coldstart-repair
rules:
  - apiGroups: [""]
    resources: [events, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, services]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, volumeattachments]
    verbs: [get, list, watch]
  - apiGroups: [longhorn.io]
    resources: [engines, nodes, replicas, settings, volumes]
    verbs: [get, list, watch]
  - apiGroups:
      - apps.nebula-graph.io
      - eno.azure.io
      - fence-agents-remediation.medik8s.io
      - helm.toolkit.fluxcd.io
      - kustomize.toolkit.fluxcd.io
      - machine-deletion-remediation.medik8s.io
      - remediation.medik8s.io
      - self-node-remediation.medik8s.io
      - source.toolkit.fluxcd.io
    resources: ["*"]
    verbs: [get, list, watch]

  # The Lease that keeps two runs apart.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [coldstart-k8s]
    verbs: [patch, delete]

  # The repairs.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [delete]
  - apiGroups: [helm.toolkit.fluxcd.io, kustomize.toolkit.fluxcd.io, source.toolkit.fluxcd.io]
    resources: ["*"]
    verbs: [patch]

  # Optional: an Event for each repair.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]

  # Optional: ask a kubelet what really runs.
  - apiGroups: [""]
    resources: [nodes/proxy]
    verbs: [get]

  # Optional: open a webhook that blocks its own backend.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [patch]

  # Optional: finish deleting a vanished namespace. Its inventory lists every kind, Secrets too.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create, patch, delete]
  - apiGroups: [eno.azure.io]
    resources: ["*"]
    verbs: [delete]

  # Optional: before a fence, count k0s's etcd members that are not also nodes.
  - apiGroups: [etcd.k0sproject.io]
    resources: [etcdmembers]
    verbs: [get, list, watch]

  # Optional: fail over NebulaGraph.
  - apiGroups: [apps.nebula-graph.io]
    resources: [nebulaclusters]
    verbs: [patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [patch, delete]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
