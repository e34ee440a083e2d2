---
_coldstart_name: node_return
