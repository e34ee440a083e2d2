---
_coldstart_name: audit
