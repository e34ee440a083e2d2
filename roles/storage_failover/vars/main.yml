---
_coldstart_nebula_options: {}
