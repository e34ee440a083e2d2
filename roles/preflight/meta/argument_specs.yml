---
argument_specs:
  main:
    short_description: Check the variables that the runbooks share
    description:
      - Every runbook depends on this role. Values are taken as surveys give them, so each type is C(raw), and an
        empty answer leaves in force what is set at a lower precedence.
    options:
      preflight_runbook:
        type: raw
        description: The name under which a mistake is reported.
      coldstart_clusters:
        type: raw
        description: An inventory pattern in which each host is one cluster. Unset, C(localhost).
      coldstart_kubeconfig:
        type: raw
        description: A kubeconfig, as a path, as text or as a mapping. Unset, it is found as kubectl finds it.
      coldstart_context:
        type: raw
        description: The kubeconfig context, in place of its current one.
      coldstart_host:
        type: raw
        description: The API server's URL.
      coldstart_api_key:
        type: raw
        description: A bearer token.
      coldstart_username:
        type: raw
        description: A user name, for basic authentication.
      coldstart_password:
        type: raw
        description: A password, for basic authentication.
      coldstart_validate_certs:
        type: raw
        description: Whether to verify the API server's certificate. Unset, the kubeconfig decides.
      coldstart_ca_cert:
        type: raw
        description: The path of the certificate authority.
      coldstart_client_cert:
        type: raw
        description: The path of a client certificate.
      coldstart_client_key:
        type: raw
        description: The path of its key.
      coldstart_proxy:
        type: raw
        description: The URL of an HTTP proxy.
      coldstart_no_proxy:
        type: raw
        description: Hosts, domains and networks to reach without the proxy.
      coldstart_proxy_headers:
        type: raw
        description: A mapping with C(proxy_basic_auth), C(basic_auth) or C(user_agent).
      coldstart_persist_config:
        type: raw
        description: Whether to store the tokens that a kubeconfig's auth provider refreshes.
      coldstart_impersonate_user:
        type: raw
        description: The user to act as.
      coldstart_impersonate_groups:
        type: raw
        description: The groups to act as.
      coldstart_expect_cluster:
        type: raw
        description: The UID of kube-system. On any other cluster, the run stops before it writes.
      coldstart_wait:
        type: raw
        description: Whether to wait for the repairs to take effect. Unset, true.
      coldstart_wait_timeout:
        type: raw
        description: The run's one deadline. Unset, 15 minutes, stretched to Flux's longest explicit timeout plus two
          minutes.
      coldstart_namespaces:
        type: raw
        description: Look only at these namespaces.
      coldstart_absent_nodes:
        type: raw
        description: Nodes that are meant to be off. Absent is no proof of power-off.
      coldstart_max_risky_actions:
        type: raw
        description: The most risky actions that one run makes. Unset, 10.
      coldstart_approved:
        type: raw
        description: Finding ids. Where given, only these are repaired, so an empty answer approves nothing.
      coldstart_checks:
        type: raw
        description: The checks that C(startup) and C(audit) run. Unset, all of them.
      coldstart_critical_workloads:
        type: raw
        description: Further workloads that must be ready, as C(Kind/namespace/name) or C(Kind/namespace/name=N).
      coldstart_uncordon_nodes:
        type: raw
        description: Nodes whose cordon may be lifted.
      coldstart_webhooks:
        type: raw
        description: Webhook configurations, or single webhooks, that may be opened while they block their own
          backend.
      coldstart_longhorn_storage_nodes:
        type: raw
        description: Nodes that are meant to store data, even where they hold no replica now.
      coldstart_stale_volume_grace:
        type: raw
        description: How far past its deletionTimestamp a pod must be before it is force-deleted. Unset, 2m.
      coldstart_stop_sidecars:
        type: raw
        description: Whether to stop a pod's leftover containers on its node before the force-delete. Unset, false.
      coldstart_flux_required:
        type: raw
        description: Only these Flux objects count, and each must exist.
      coldstart_flux_ignored:
        type: raw
        description: Flux objects that do not count.
      coldstart_flux_resume:
        type: raw
        description: Suspended Flux objects to resume.
      coldstart_flux_fresh:
        type: raw
        description: Whether each Flux object must reconcile during this run. Unset, false.
      coldstart_flux_heal:
        type: raw
        description: Whether to replace immutable Jobs, request reconciliations and reset releases. Unset, true.
      coldstart_flux_rerun_completed:
        type: raw
        description: Whether a completed Job may be replaced, which runs it a second time. Unset, false.
      coldstart_stuck_pod_grace:
        type: raw
        description: For how long a pod must be stuck before it is recycled. Unset, 5m.
      coldstart_certificate_warning:
        type: raw
        description: How long before a certificate expires to say so. Unset, 720h.
      coldstart_orphan_kinds:
        type: raw
        description: The kinds to search for orphans, as C(Kind.group), which may also be destroyed. Unset, eno's.
      coldstart_orphan_grace:
        type: raw
        description: How old the newest orphan must be. Unset, 5m.
      coldstart_orphan_confirmations:
        type: raw
        description: How many checks, half a second apart, must agree on the orphans. Unset, 5.
      coldstart_discard_namespaces:
        type: raw
        description: Vanished namespaces whose whole content may be destroyed, claims included.
