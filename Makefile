# Every target does its own set-up, inside this folder: .venv for Python, .lab for the lab's programs.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test lint pytest molecule test-nodes bench-failover clean

demo: .lab/installed
	@python -m tests.demo

test: lint pytest molecule

lint: .venv/installed
	ruff check .
	ruff format --check .
	mypy
	ansible-lint --offline

pytest: .lab/installed
	pytest -n 3 --dist worksteal

# A lab ends with its owner, so none is left even where Molecule is killed before its destroy step.
molecule: .lab/installed
	ANSIBLE_HOME="$(CURDIR)/.ansible" COLDSTART_LAB_OWNER=$$$$ exec molecule test --all

# These two run real kubelets. They need root, and install the Debian packages that they lack.
test-nodes: .venv/nodes-installed
	python -m tests.nodes.lab pytest tests/nodes

bench-failover: .venv/nodes-installed
	python -m tests.nodes.lab python -m tests.bench.failover

clean:
	rm -rf .venv .lab .ansible dist

.venv/installed: requirements.txt requirements-dev.txt
	$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed.")'
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet -r requirements-dev.txt
	touch $@

.lab/installed: .venv/installed tests/lab/programs.py
	.venv/bin/python -m tests.lab.programs
	mkdir -p .lab && touch $@

.venv/nodes-installed: .lab/installed tests/nodes/requirements.txt
	.venv/bin/pip install --quiet -r tests/nodes/requirements.txt
	touch $@
