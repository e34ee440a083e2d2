# SPDX-License-Identifier: GPL-3.0-or-later
# Four faults at once, all of them safe to repair.
provisioner:
  inventory:
    group_vars:
      all:
        lab_scenes:
          - stale_owner
          - longhorn_label_lost
          - immutable_job
          - orphaned_namespace
        # The faults are seconds old.
        coldstart_stale_volume_grace: 1s
        coldstart_orphan_grace: 1s
