"""What the code for one step of the tape can see."""

from dataclasses import dataclass

from micrograd.compiler.runners.native.emitter import Expr, Pointer, Variable, vector


@dataclass
class Operands:
    width: int  # examples in a tile
    memory: Pointer
    weights: Pointer
    gradients: Pointer  # laid out like the weights
    outputs: Pointer  # the step's output slots
    output_count: Expr
    inputs: Pointer  # the step's input slots
    input_count: Expr
    careful: Expr  # should matrix products take the time to make 0 × inf be 0?
    fault: Variable | None  # 1 for each example on which eager mode raises; None if unchecked

    def read(self, i: Expr | int) -> Expr:
        return self.memory.load(self.inputs[i], self.width)

    def places(self, i: Expr | int) -> list[Pointer]:
        """Where each lane of an input is."""
        slot = self.memory + self.inputs[i]
        return [slot + lane for lane in range(self.width)]

    def write(self, i: Expr | int, x: Expr) -> None:
        self.memory[self.outputs[i]] = x

    def fail_where(self, lanes: Expr) -> None:
        if self.fault:
            self.fault.value = lanes.choose(1.0, self.fault.value)

    def zeros(self, width: int) -> Expr:
        return self.memory.load(0, width).like(0.0)

    def matrix(self) -> tuple[Expr, Expr]:
        """The offset of the step's weights, and the length of a row."""
        return self.inputs[self.input_count], self.inputs[self.input_count + 1]


@dataclass
class SideBySide(Operands):
    """With a tile of one example, the lanes of a vector can be several steps of the group."""

    distances: list[Expr]  # from the first step's words to each step's

    def read(self, i: Expr | int) -> Expr:
        return vector([place[0] for place in self.places(i)])

    def places(self, i: Expr | int) -> list[Pointer]:
        return [self.memory + self.inputs[far + i] for far in self.distances]

    def write(self, i: Expr | int, x: Expr) -> None:
        for far, lane in zip(self.distances, x.lanes()):
            self.memory[self.outputs[far + i]] = lane

    def fail_where(self, lanes: Expr) -> None:
        super().fail_where(lanes.any())
