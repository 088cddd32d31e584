"""api/python.txt has a line for each public name and each way to call it, so a compatible change only adds lines."""

import dataclasses
import dis
import inspect
from pathlib import Path

import lockstep
import lockstep.torch
from lockstep import _reduction

LIST = Path(__file__).resolve().parents[4] / "api" / "python.txt"
CONSTRUCTED_BY_USERS = {"CollectiveError", "Reduction"}


def calls(name, function):
    parameters = inspect.signature(function).parameters.values()
    given = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    needed = [each for each in given if each.default is each.empty]
    optional = [each for each in given if each.default is not each.empty]
    in_order = [each for each in optional if each.kind is not each.KEYWORD_ONLY]
    forms = [in_order[:count] for count in range(len(in_order) + 1)]
    forms += [[each] for each in optional if each.kind is each.KEYWORD_ONLY]
    return [f"{name}{inspect.Signature(sorted(needed + form, key=given.index))}" for form in forms]


def members(name, kind):
    attributes = {step.argval for step in dis.get_instructions(kind.__init__) if step.opname == "STORE_ATTR"}
    attributes |= {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    for member in sorted(attributes | set(vars(kind))):
        if not member.startswith("_") or member in ("__enter__", "__exit__"):
            value = vars(kind).get(member)
            yield from calls(f"{name}.{member}", value) if callable(value) else [f"{name}.{member}"]


def lines():
    for name in lockstep.__all__:
        value = getattr(lockstep, name)
        yield from calls(name, value) if inspect.isfunction(value) or name in CONSTRUCTED_BY_USERS else [name]
        if inspect.isclass(value):
            yield from members(name, value)
    for name in lockstep.torch.__all__:
        yield from calls(f"torch.{name}", getattr(lockstep.torch, name))
    yield from (f"op {op}" for op in _reduction._OPS)


def test_the_list_has_every_public_name_and_call():
    listed, found = set(LIST.read_text().splitlines()), set(lines())
    assert not listed - found, "These are promised, and gone:\n" + "\n".join(sorted(listed - found))
    assert not found - listed, f"Add these to {LIST}:\n" + "\n".join(sorted(found - listed))
