---
_coldstart_name: startup
