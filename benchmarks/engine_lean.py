"""The least that an engine can do: each node stores its local derivatives as it is made.

It has no table of rules, so no higher derivatives, formulas or compiling, and it checks nothing.
engine.py measures what those cost us for a single operation.
"""

import math


class Lean:
    __slots__ = ("data", "grad", "inputs", "slopes")

    def __init__(self, data, inputs=(), slopes=()):
        self.data = data
        self.grad = 0.0
        self.inputs = inputs
        self.slopes = slopes

    def __add__(self, other):
        if type(other) is not Lean:
            other = Lean(other)
        return Lean(self.data + other.data, (self, other), (1.0, 1.0))

    def __mul__(self, other):
        if type(other) is not Lean:
            other = Lean(other)
        return Lean(self.data * other.data, (self, other), (other.data, self.data))

    def tanh(self):
        result = math.tanh(self.data)
        return Lean(result, (self,), (1 - result * result,))

    def backward(self):
        order = []
        self._list_after_inputs(order, {self})
        self.grad = 1.0
        while order:
            node = order.pop()
            for source, slope in zip(node.inputs, node.slopes):
                source.grad += node.grad * slope

    def _list_after_inputs(self, order, met):
        for source in self.inputs:
            if source not in met:
                met.add(source)
                source._list_after_inputs(order, met)
        order.append(self)
