"""A PromptSource templates.yaml: Jinja templates, each a prompt, then `|||`, then a data set's answer."""

from collections.abc import Iterator
from typing import Any

import yaml
from jinja2 import StrictUndefined, TemplateError, TemplateSyntaxError, UndefinedError, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from accounts.errors import Invalid
from gate.policies.importing.inputs import check_variables, listing, too_long
from memoryapp.common import limits

FILE = "templates.yaml"
SEPARATOR = "|||"
# Stands for the separator while rendering, since no variable can hold it.
END = "\x00"
CHOICES = "answer_choices"
MOST_CHOICES = 100
# Jinja's sandbox keeps a template from Python, but not from using all the time and memory. None of these can.
SYNTAX = (
    *(nodes.Output, nodes.TemplateData, nodes.Const, nodes.Name, nodes.Getitem, nodes.Slice, nodes.Filter),
    *(nodes.If, nodes.CondExpr, nodes.Compare, nodes.Operand, nodes.And, nodes.Or, nodes.Not, nodes.Neg),
)
FILTERS = ("capitalize", "first", "last", "length", "lower", "title", "trim", "upper")

_jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
_jinja.globals.clear()


class Template(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = Field(max_length=255)
    name: str = Field(max_length=255)
    jinja: str
    answer_choices: str | list[str] | None = Field(None, max_length=2000)


class _Templates(BaseModel):
    templates: dict[Any, Template] = Field(min_length=1, max_length=1000)


class _Loader(yaml.SafeLoader):
    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Merge nothing. PromptSource writes no `<<`, and a few lines of them can expand without end."""


def _as_mapping(loader: _Loader, node: Any) -> Any:
    return loader.construct_mapping(node)


for _tag in ("!Template", "!TemplateMetadata"):
    _Loader.add_constructor(_tag, _as_mapping)


def chosen(content: str, name: str | None) -> Template:
    """Return the template with this name or id, or the file's only one."""
    templates = _templates(content)
    found = [each for each in templates if name in (None, each.name, each.id)]
    if len(found) == 1:
        return found[0]
    if name and found:
        detail = f"Several templates have this name. Give one's id: {listing([each.id for each in found])}."
    else:
        cause = "No template has this name" if name else f"The file holds {len(templates)} templates"
        detail = f"{cause}. Name one of: {listing(sorted(each.name for each in templates))}."
    raise Invalid(f"name: {detail}", field="name")


def _templates(content: str) -> list[Template]:
    try:
        return list(_Templates.model_validate(yaml.load(content, _Loader)).templates.values())
    except ValidationError:
        raise _refusal("This file has no `templates`, each with an id, a name and its jinja.") from None
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise _refusal(f"This is not PromptSource's YAML{line}: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError):
        raise _refusal("This is not PromptSource's YAML.") from None


def filled(template: Template, variables: dict[str, str]) -> Iterator[str]:
    """Yield the template's prompt in pieces, with its blanks filled in, and none of its answer."""
    try:
        tree = _parsed(template.jinja)
        blanks = meta.find_undeclared_variables(tree)
        check_variables(set(), blanks, variables)
        values: dict[str, Any] = dict(variables)
        if choices := _choices(variables.get(CHOICES, template.answer_choices)):
            values[CHOICES] = choices
        try:
            for piece in _jinja.from_string(tree).generate(values):
                prompt, ended, _ = piece.partition(END)
                yield prompt
                if ended:
                    return
        except UndefinedError:
            check_variables(blanks - values.keys(), blanks, variables)
            raise _refusal("This template reads a part of a variable, and a variable here is plain text.") from None
    except (TemplateError, TypeError, ValueError, SyntaxError, RecursionError) as error:
        raise _refusal(f"This template cannot be filled in: {error}") from None


def _parsed(jinja: str) -> nodes.Template:
    if len(jinja) > limits.TEXT_CHARS:
        raise too_long(limits.TEXT_CHARS)
    try:
        tree = _jinja.parse(jinja.partition(SEPARATOR)[0])
    except TemplateSyntaxError:
        # A condition may hold both the prompt and its answer.
        tree = _jinja.parse(jinja.replace(SEPARATOR, END))
    for node in tree.find_all(nodes.Node):
        if not isinstance(node, SYNTAX) or (isinstance(node, nodes.Filter) and not _is_bounded(node)):
            what = f"the filter {node.name}" if isinstance(node, nodes.Filter) else f"Jinja's {type(node).__name__}"
            raise _refusal(f"This template uses {what}. Only blanks, conditions and simple filters can be imported.")
    return tree


def _is_bounded(used: nodes.Filter) -> bool:
    if used.name != "join":
        return used.name in FILTERS
    of_choices = isinstance(used.node, nodes.Name) and used.node.name == CHOICES
    return of_choices and all(isinstance(argument, nodes.Const) for argument in used.args)


def _choices(written: str | list[str] | None) -> list[str]:
    """Return the fixed choices. Those that come from a data set's fields must be given as a variable."""
    if not written or "{{" in written or "{%" in written:
        return []
    choices = written.split(SEPARATOR) if isinstance(written, str) else written
    if len(choices) > MOST_CHOICES or sum(map(len, choices)) > limits.TEXT_CHARS:
        raise _refusal(f"This template has over {MOST_CHOICES} answer choices, or they are too long.")
    return [choice.strip() for choice in choices]


def _refusal(detail: str) -> Invalid:
    return Invalid(f"content: {detail}", field="content")
