"""The fields for what a step gives to the ports and parameters of what it runs."""

from __future__ import annotations

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.ui.editing import connections, inferred, queries
from mdd_gpu.ui.editing.queries import Socket
from mdd_gpu.ui.editing.transaction import Transaction
from mdd_gpu.ui.panels.forms.fields import ChoiceField, LineField
from mdd_gpu.ui.session import Session

_NEW = "New buffer"


class ConnectionField(ChoiceField):
    """The buffer at a port. Those that fit are listed first."""

    def __init__(self, session: Session, step: mm.BoundStep, port: mm.Endpoint) -> None:
        self.step, self.port = step, port
        super().__init__(session, step, reflect.features(mm.Binding)["buffer"])

    @property
    def socket(self) -> Socket:
        return Socket(self.step, self.port, *queries.flow_of(self.port))

    def value(self) -> object:
        return self.socket.buffer

    def inferred(self) -> str:
        return ""

    def choices(self) -> list[object]:
        socket = self.socket
        buffers = sorted(queries.routine_of(self.step).buffers, key=lambda b: not queries.fits(socket, b))
        return [None, *buffers, _NEW]

    def store(self, edit: Transaction, value: object) -> None:
        if isinstance(value, mm.Buffer):
            connections.connect(edit, self.socket, value)
        elif value == _NEW:
            connections.connect_new_buffer(edit, self.socket)
        elif binding := self.socket.binding:
            edit.remove(binding)


class ArgumentField(LineField):
    """Left empty, the step has no argument for the parameter."""

    def __init__(self, session: Session, step: mm.Invocation, parameter: mm.Parameter) -> None:
        self.step, self.parameter = step, parameter
        super().__init__(session, step, reflect.features(mm.Argument)["value"])

    def argument(self) -> mm.Argument | None:
        return next((given for given in self.step.arguments if given.parameter is self.parameter), None)

    def value(self) -> object:
        return argument.value if (argument := self.argument()) else ""

    def inferred(self) -> str:
        return inferred.argument(self.step, self.parameter)

    def store(self, edit: Transaction, value: object) -> None:
        argument, text = self.argument(), str(value).strip()
        if argument and text:
            edit.set(argument, "value", text)
        elif argument:
            edit.remove(argument)
        elif text:
            edit.add(self.step, "arguments", mm.Argument(parameter=self.parameter, value=text))
