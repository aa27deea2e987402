"""A Value class as a student might write it, with closures and a set, and faults on request."""

import math


class Student:
    fault = None

    def __init__(self, data, inputs=(), op="", label=""):
        self.data, self.grad, self.label = data, 0, label
        self._prev, self._op = set(inputs), op
        self._backward = lambda: None

    def _wrap(self, x):
        return x if isinstance(x, Student) else type(self)(x)

    def __add__(self, other):
        other = self._wrap(other)
        out = type(self)(self.data + other.data, (self, other), "+")

        def back():
            self.grad = out.grad + (0 if self.fault == "overwrite" else self.grad)
            other.grad += out.grad

        out._backward = back
        return out

    __radd__ = __add__

    def __rsub__(self, other):
        other = self._wrap(other)
        out = type(self)(other.data - self.data, (self, other), "-")

        def back():
            self.grad -= out.grad
            other.grad += out.grad

        out._backward = back
        return out

    def __mul__(self, other):
        other = self._wrap(other)
        listed = (self,) if self.fault == "unlisted" else (self, other)
        out = type(self)(self.data * other.data, listed, "*")

        def back():
            self.grad += other.data * out.grad
            other.grad += self.data * out.grad

        out._backward = back
        return out

    def tanh(self):
        e = math.exp(2 * self.data)
        out = type(self)((e - 1) / (e + 1), (self,), "tanh")

        def back():
            slope = 1 - (out.data if self.fault == "slope" else out.data**2)
            self.grad += slope * (1 if self.fault == "upstream" else out.grad)

        out._backward = back
        return out

    def backward(self):
        order = []

        def visit(node):
            if self.fault == "unsorted":
                order.insert(0, node)
            elif node in order:
                return
            for x in node._prev:
                visit(x)
            if self.fault != "unsorted":
                order.append(node)

        visit(self)
        self.grad = 1
        for node in reversed(order):
            node._backward()


def with_fault(fault):
    return type("Faulty", (Student,), {"fault": fault})
