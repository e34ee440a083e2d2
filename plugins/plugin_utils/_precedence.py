# SPDX-License-Identifier: GPL-3.0-or-later
"""Each place that sets variables, from the highest precedence to the lowest.

Ansible shows a plugin only the value that won, so this follows its VariableManager. Whatever we need of its private
API for that is in this file, and tests/packaging runs it on both ends of the releases that we support.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible import context
from ansible.errors import AnsibleFileNotFound, AnsibleUndefinedVariable
from ansible.inventory.helpers import sort_groups
from ansible.inventory.host import Host
from ansible.inventory.manager import InventoryManager
from ansible.parsing.splitter import parse_kv
from ansible.vars.plugins import get_vars_from_path

Place = tuple[str, Mapping[str, Any]]


def places(name: str, variables: Mapping[str, Any], templar: Any, loader: Any) -> Iterator[Place]:
    """Yield the places where `name` may be set. Each place is read only if those above it gave no value."""
    yield from _extra_vars(loader)
    if "inventory_hostname" not in variables:  # A play's hosts are still being chosen.
        return
    from ansible._internal._task import TaskContext  # A lookup has no other way to its task.

    task = TaskContext.current().task  # type: ignore[union-attr]
    play, host = task.get_play(), variables["inventory_hostname"]
    manager = play.get_variable_manager()
    parents = list(_parents(task))
    own_roles = [task._role, *reversed(task.get_dep_chain() or ())] if task._role else []
    roles = [*own_roles, *(role for role in reversed(play.get_roles()) if role.public)]

    yield from (("the vars of an include", each.get_include_params()) for each in parents)
    yield from (("a role's parameters", role.get_role_params()) for role in own_roles)
    yield "set_fact", manager._nonpersistent_fact_cache.get(host, {})
    yield "include_vars", manager._vars_cache.get(host, {})
    yield from (("the vars of a task or block", each.vars) for each in parents)
    yield from (("a role's vars", role.vars) for role in own_roles)
    yield from (("a role's vars", role.get_vars(include_params=False, only_exports=True)) for role in roles)
    yield from _vars_files(play, templar, loader)
    yield "the play's vars", play.get_vars()
    yield "the host's facts", variables.get("ansible_facts", {})
    yield from Inventory(play, variables, loader).places(name, host)
    yield from (("a role's defaults", role.get_default_vars()) for role in roles)


def _parents(node: Any) -> Iterator[Any]:
    while node:
        yield node
        node = node._parent


def dropped_extra_vars() -> Iterator[tuple[str, list[str]]]:
    """Yield each -e option that has words other than name=value, with those words. Ansible silently drops them."""
    for option in context.CLIARGS.get("extra_vars", ()):
        if option and not option.startswith(("@", "[", "{")) and (dropped := parse_kv(option).get("_raw_params")):
            yield option, dropped.split()


def _extra_vars(loader: Any) -> Iterator[Place]:
    for option in filter(None, reversed(context.CLIARGS.get("extra_vars", ()))):
        if option.startswith("@"):
            given = loader.load_from_file(option[1:], trusted_as_template=True)
        else:
            given = loader.load(option) if option.startswith(("[", "{")) else parse_kv(option)
        yield "an earlier extra variable", given


def _vars_files(play: Any, templar: Any, loader: Any) -> Iterator[Place]:
    for entry in reversed(play.get_vars_files()):
        # Ansible uses the first file of a list that exists.
        for choice in entry if isinstance(entry, list) else [entry]:
            try:
                path = loader.path_dwim_relative_stack(play.get_search_path(), "vars", templar.template(choice))
            except (AnsibleFileNotFound, AnsibleUndefinedVariable):
                continue
            yield from _file(path, loader)
            break


def _file(path: str, loader: Any) -> Iterator[Place]:
    content = loader.load_from_file(path, trusted_as_template=True) or []
    yield from ((str(path), each) for each in (reversed(content) if isinstance(content, list) else [content]))


class Inventory:
    """The variables of hosts and groups, both inline and in host_vars and group_vars."""

    def __init__(self, play: Any, variables: Mapping[str, Any], loader: Any) -> None:
        self._play, self._loader = play, loader
        self._inventory = play.get_variable_manager()._inventory
        self._sources = list(variables.get("ansible_inventory_sources") or ())
        # A source with a comma may be a list of hosts, and too long to be a path.
        self._paths = [Path(source) for source in self._sources if "," not in source or os.path.lexists(source)]
        self._beside_sources = [path if path.is_dir() else path.parent for path in reversed(self._paths)]
        self._beside_playbook = [Path(loader.get_basedir())]

    def matches(self, pattern: Any) -> list[Any]:
        return list(self._inventory.get_hosts(pattern, ignore_limits=True, ignore_restrictions=True))

    def places(self, name: str, hostname: str) -> Iterator[Place]:
        host, all_group = self._inventory.get_host(hostname), self._inventory.groups["all"]
        groups = sort_groups([group for group in host.get_groups() if group.name != "all"])[::-1]
        yield from self._files([host], self._beside_playbook + self._beside_sources)
        yield from self._inline(name, [host])
        yield from self._files(groups, self._beside_playbook + self._beside_sources)
        yield from self._files([all_group], self._beside_playbook + self._beside_sources)
        yield from self._inline(name, [*groups, all_group])

    def outside_play(self) -> list[Any]:
        """The hosts that the play's pattern leaves out, and the groups that hold none of its hosts."""
        hosts = self.matches(self._play.hosts)
        inside = {*hosts, *(group for host in hosts for group in host.get_groups()), self._inventory.groups["all"]}
        return [
            each for each in (*self._inventory.groups.values(), *self._inventory.hosts.values()) if each not in inside
        ]

    def own_variables(self, entity: Any) -> dict[str, Any]:
        """Return the variables that are set directly on this host or group."""
        found = dict(entity.vars)
        for folder in self._beside_playbook + self._beside_sources:
            found |= get_vars_from_path(self._loader, str(folder), [entity], "task")
        return found

    def _files(self, entities: Sequence[Any], folders: Sequence[Path]) -> Iterator[Place]:
        for folder in folders:
            for entity in entities:
                kind = "host_vars" if isinstance(entity, Host) else "group_vars"
                yield f"{kind}/{entity.name}", get_vars_from_path(self._loader, str(folder), [entity], "task")
                # That call merges the files of a folder, and one file may hide another. So read each file too.
                for path in reversed(self._loader.find_vars_files(str(folder / kind), entity.name)):
                    yield from _file(path, self._loader)

    def _inline(self, name: str, entities: Sequence[Any]) -> Iterator[Place]:
        several = len(self._sources) > 1 or any(path.is_dir() for path in self._paths)
        for entity in entities:
            yield "the inventory", entity.vars
            if several and name in entity.vars:
                yield from reversed(_Replay(self._loader, self._sources, entity).seen)


class _Replay(InventoryManager):
    """Parse the sources again, for what a host or group held before a later source overwrote it."""

    def __init__(self, loader: Any, sources: Sequence[str], entity: Any) -> None:
        self._entity = entity
        self.seen: list[Place] = []
        super().__init__(loader, sources)  # type: ignore[no-untyped-call]

    def parse_source(self, source: Any, cache: bool = False) -> Any:
        parsed = super().parse_source(source, cache)  # type: ignore[no-untyped-call]
        if found := (self.hosts if isinstance(self._entity, Host) else self.groups).get(self._entity.name):
            self.seen.append(("the inventory", dict(found.vars)))
        return parsed
