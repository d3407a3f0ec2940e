"""What becomes of the variables that a loop changes: each is private, or a reduction, or an obstacle."""

from __future__ import annotations

from dataclasses import dataclass, field

from mdd_gpu.importer.analysis.clauses import Clauses, owner_of
from mdd_gpu.importer.analysis.liveness import Flow, is_live_after
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.recognize.gathering import check_gathering
from mdd_gpu.importer.recognize.updates import Pick, comparison, conjuncts, fits, may_fail, update_of
from mdd_gpu.importer.source.syntax import Node, RefusedError, Variable


@dataclass(frozen=True, eq=False)
class Reduction:
    """If it has `sites`, an iteration counts only if it runs one of them.

    "select" keeps the variables of the iteration whose first variable is best, by `sign`. `tie` is the
    variable and the sign that decide between equals.
    """

    operator: str
    variables: tuple[Variable, ...]
    sites: tuple[Node, ...] = ()
    sign: str = ""
    tie: tuple[Variable, str] | None = None
    length: int | None = None  # of an array section
    pick: Pick | None = None  # of a floating-point extreme, where NaN and -0 make the test's form matter

    @property
    def is_flagged(self) -> bool:
        return bool(self.sites) or self.is_selection

    @property
    def is_selection(self) -> bool:
        return self.operator in ("last", "select")

    @property
    def is_ordered(self) -> bool:
        """Whether the iterations' parts have to be combined in their order."""
        return self.is_selection or self.pick is not None

    @property
    def regroups(self) -> bool:
        """Whether its rounding differs from the loop's."""
        return self.operator in ("+", "*") and self.variables[0].type.leaf.kind == "float"


@dataclass
class Scalars:
    private: list[Variable] = field(default_factory=list)
    reductions: list[Reduction] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    regrouped: list[Variable] = field(default_factory=list)  # floating-point, with no pragma that allows it
    is_proved: bool = True  # to mean what one thread makes of the loop


def is_protected(node: Node) -> bool:
    return any(
        pragma.has("critical", "atomic") for each in (node, *node.ancestors()) for pragma in each.pragmas
    )


class Classifier:
    def __init__(self, names: Names, clauses: Clauses, body: Node, counters: list[Variable]) -> None:
        self.names, self.clauses, self.body, self.counters = names, clauses, body, counters
        self.flow = Flow(names.of, body)
        self.found = Scalars()

    def classify(self) -> Scalars:
        names, clauses = self.names, self.clauses
        declared = clauses.private | clauses.last
        self.refuse_copies_in_calls(
            {*declared, *clauses.first, *clauses.reductions, *self.counters[: clauses.depth]}
        )
        changed = [
            each
            for each in names.mentions
            if each not in names.inner
            and each not in self.counters
            and (
                each in names.changes
                or (
                    owner_of(each) in declared
                    and each.type.kind != "pointer"
                    and owner_of(each) not in clauses.first
                )
            )
        ]
        for variable in sorted(changed, key=lambda each: each not in self.flow.exposed):
            if not any(variable in each.variables for each in self.found.reductions):
                self.settle(variable)
        self.found.private = [
            each for each in self.found.private if not any(each in r.variables for r in self.found.reductions)
        ]
        return self.found

    def refuse_copies_in_calls(self, copied: set[Variable]) -> None:
        """Each thread has a copy of these, but a called function would see the original."""
        for variable, mentions in self.names.mentions.items():
            outside = [mention for mention in mentions if not mention.is_within(self.names.root)]
            if outside and owner_of(variable) in copied:
                raise RefusedError(
                    f"'{variable.spelled}' is private, and a called function uses it", outside[0]
                )

    def settle(self, variable: Variable) -> None:
        names, clauses, owner = self.names, self.clauses, owner_of(variable)
        changes, exposed = names.changes.get(variable, []), self.flow.exposed.get(variable)
        is_declared = owner in clauses.private | clauses.last and owner not in clauses.first
        is_shared = (
            bool(clauses.depth and clauses.shares_scalars)
            and owner not in clauses.private | clauses.last | clauses.first | clauses.of_thread
            and not clauses.is_of_thread(variable)
        )
        is_reduced = owner in clauses.reductions and variable.type.is_number
        if is_reduced and (clauses.shares_scalars or exposed):
            self.found.reductions.append(self.declared_reduction(variable))
            return
        if variable in names.addressed and not is_declared:
            return  # it is treated as an array
        if clauses.mapped is not None and is_shared and owner not in clauses.mapped and not variable.root:
            is_shared, is_declared = False, exposed is None
        if exposed and not (is_declared and len(self.counters) <= max(clauses.depth, 1)):
            if is_shared and not all(map(is_protected, changes)):
                words = (
                    "any two iterations, such as the first and the second, "
                    f"update the shared '{variable.spelled}' at once"
                )
                raise RefusedError(
                    words,
                    changes[0],
                    f"add a reduction clause for {owner.name}, or make it private",
                    is_race=True,
                )
            is_lost = owner in clauses.first or (clauses.mapped is not None and not is_shared)
            if is_lost or not (reduction := self.recognise(variable)):
                place = (
                    f"line {exposed.line} reads what an earlier iteration wrote at line {changes[0].line}"
                    if changes
                    else "it is read first"
                )
                raise RefusedError(
                    f"'{variable.spelled}' carries a value between iterations: {place}",
                    None,
                    f"work out {variable.spelled} from the counter, or only add to it",
                )
            self.found.reductions.append(reduction)
            if reduction.regroups and clauses.depth and (is_shared or clauses.is_of_thread(variable)):
                self.found.is_proved = False  # the threads have no order either
            elif reduction.regroups:
                self.found.regrouped.append(variable)
            return
        self.found.is_proved &= not exposed
        is_read = any(
            not (each.parent and each.parent.operator == "=" and each.parent.children[0] is each)
            for each in names.mentions[variable]
        )
        if is_shared and is_read:
            self.found.warnings.append(
                f"any two iterations share '{variable.spelled}', which each writes; it is taken as private"
            )
        is_kept = owner in clauses.last or not (is_declared or owner in clauses.first)
        if not (is_kept and is_live_after(names.program, variable, names.root)):
            self.found.private.append(variable)
        elif not variable.type.is_number or variable in names.addressed:
            raise RefusedError(f"'{variable.spelled}' is needed after the loop, and is no plain number")
        else:
            self.found.reductions.append(
                Reduction("last", (variable,), tuple(each for each in changes if each.operator == "="))
            )

    def declared_reduction(self, variable: Variable) -> Reduction:
        """Where the host runs the loop in order, the clause only frees the order of what the body does."""
        clauses, owner, seen = self.clauses, owner_of(variable), self.recognise(variable)
        operator, is_in_order = clauses.reductions[owner][0], not clauses.shares_scalars
        is_as_declared = bool(seen and seen.operator.removeprefix("f") == operator)
        if seen and seen.operator == "select":
            has_shared_place = clauses.copied & set(map(owner_of, seen.variables)) == {owner}
            if has_shared_place and seen.variables[0] is variable and Pick(seen.sign).operator == operator:
                return seen
        elif seen and is_in_order and (seen.sites or not (is_as_declared or seen.regroups)):
            return seen
        if not is_as_declared:
            check_gathering(self.names.nodes, owner, operator, is_exact=is_in_order)
            self.found.is_proved = False
        return Reduction(operator, (variable,))

    def recognise(self, variable: Variable) -> Reduction | None:
        if not variable.type.is_number:
            return None
        mentions, changes = set(self.names.mentions[variable]), self.names.changes.get(variable, [])
        forms: set[tuple[str, Pick | None]] = set()
        for change in changes:
            if update := update_of(change):
                if update.operator in ("&&", "||") and may_fail(change.children[1]):
                    return None  # a kernel would also work it out where C has stopped doing so
                forms.add((update.operator, update.pick))
                mentions -= set(update.uses)
            elif (found := self.selection(variable, change)) and len(found[0].variables) == 1:
                forms.add((Pick(found[0].sign).operator, Pick(found[0].sign)))
                mentions -= found[1]
            elif found and all(set(self.names.mentions[each]) <= found[1] for each in found[0].variables):
                return found[0]
            else:
                return self.by_another(variable, change)
        if variable.type.kind != "float":
            forms = {(operator.removeprefix("f"), None) for operator, _ in forms}
        if len(forms) != 1 or mentions:
            return None
        [(operator, pick)] = forms
        # `s = s && x` turns 7 into 1, but only if it runs.
        is_logical = operator in ("&&", "||") and variable.type.kind != "bool"
        needs_sites = (is_logical and not self.flow.assigns(variable)) or (pick and pick.takes_nan)
        return Reduction(operator, (variable,), tuple(changes) if needs_sites else (), pick=pick)

    def by_another(self, variable: Variable, change: Node) -> Reduction | None:
        """The variable may be what breaks ties in the selection of another."""
        for sibling in change.parent.children if change.parent and change.parent.kind == "block" else ():
            other = self.names.of(sibling.children[0]) if sibling.operator == "=" else None
            found = self.selection(other, sibling) if other and other is not variable else None
            if found and all(set(self.names.mentions[each]) <= found[1] for each in found[0].variables):
                return found[0]
        return None

    def selection(self, best: Variable, site: Node) -> tuple[Reduction, set[Node]] | None:
        """`if (value < best) { best = value; where = i; }`, and the mentions that it accounts for."""
        if site.operator != "=":
            return None
        of, group, outer = self.names.of, [site], site.parent
        if outer and outer.kind == "block":
            group, outer = outer.statements, outer.parent
        held = [of(each.children[0]) if each.operator == "=" else None for each in group]
        variables = [best, *(each for each in held if each and each is not best)]
        if len(set(variables)) != len(group) or any(
            each in self.names.inner or not each.type.is_number for each in variables
        ):
            return None
        value, uses = site.children[1], {each.children[0] for each in group}
        is_exact = fits(value.type, best.type) or (
            len(group) == 1 and value.type.kind == best.type.kind == "float"
        )
        if not is_exact or any(each.children[1].has_effects() for each in group):
            return None
        values = {variable: each.children[1] for variable, each in zip(held, group, strict=True)}
        found = None
        # A test can be made again around a critical section.
        while outer and outer.kind == "if" and len(outer.children) == 2 and site.is_within(outer.children[1]):
            tests = [
                order for each in conjuncts(outer.children[0]) if (order := self.order(each, best, values))
            ]
            if len(tests) != 1 or (
                found
                and (found[0][0] != tests[0][0][0] or (tests[0][:2] != found[:2] and "=" not in tests[0][0]))
            ):
                break
            found, uses = found or tests[0], uses | tests[0][2]
            outer = next(
                (each for each in outer.ancestors() if each.kind != "block" or len(each.statements) > 1), None
            )
        return found and (Reduction("select", tuple(variables), (site,), *found[:2]), uses)

    def order(
        self, test: Node, best: Variable, values: dict[Variable | None, Node]
    ) -> tuple[str, tuple[Variable, str] | None, set[Node]] | None:
        of = self.names.of
        if (found := comparison(test, lambda each: of(each) is best)) and found[1].equals(values[best]):
            return found[0], None, {found[2]}
        first = self.order(test.children[0], best, values) if test.operator == "||" else None
        parts = conjuncts(test.children[1]) if first else []
        if not first or first[1] or "=" in first[0] or len(parts) != 2 or parts[0].operator != "==":
            return None
        same = sorted(parts[0].children, key=lambda each: of(each) is best)
        second = comparison(parts[1], lambda each: of(each) in values.keys() - {best})
        if not (second and of(same[1]) is best and same[0].equals(values[best]) and (tied := of(second[2]))):
            return None
        is_right = second[1].equals(values[tied]) and fits(second[1].type, tied.type)
        return (first[0], (tied, second[0]), first[2] | {same[1], second[2]}) if is_right else None
