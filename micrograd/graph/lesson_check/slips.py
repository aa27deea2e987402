"""What we say about each slip in lesson 2, in the lesson's words: a title, a cause and a hint."""

from micrograd.graph.engine_check import slips

# These leave a graph that the player can step through, to show where it goes wrong.
IN_A_GRADIENT = {
    "swapped slopes", "wrong slope", "wrong share", "no upstream", "no local", "overwrites",
    "no seed", "late seed", "not reversed", "visited twice", "too early",
    "a turn for each input", "equal nodes",
}  # fmt: skip

SLIPS = slips.SLIPS | {
    # Stages 1 and 2
    "no init": (
        "the class has no __init__",
        "Python calls __init__ to set up each new node, and there is no method of that name.",
        "The name has two underscores on each side.",
    ),
    "not kept": (
        "a node does not keep its {op}",
        "__init__ must set five attributes: data, inputs, op, slopes and grad.",
        "Each of the first four gets the argument of the same name, as in self.data = data.",
    ),
    "in a set": (
        "a node keeps its {op} in a set",
        "A set forgets order and repeats, and each slope has to stay beside its own input.",
        "Keep the tuple as it is.",
    ),
    "not its own": (
        "a node made from a number alone has the wrong {op}",
        "The attribute is the same for every node, or the argument's default has been changed.",
        "Keep the defaults, and set each attribute on self from its own argument.",
    ),
    "old class": (
        "{op} makes a node of an earlier stage",
        "Such a node lacks every method that you add in later stages.",
        "Call Value(...), which always means your newest class.",
    ),
    "not wrapped": (
        "as_node does not turn this number into a node",
        "It must return a new Value for an int and for a float.",
        "Which of its branches does this number take, and what does that branch return?",
    ),
    "wrapped again": (
        "as_node does not give a node back as it is",
        "A gradient has to reach the very node that was passed in, so a copy will not do.",
        "What does your function return when x is a node already?",
    ),
    "not inputs": (
        "the inputs of {op} are not a tuple of nodes",
        "The second argument of Value(...) holds the nodes themselves, and no plain numbers.",
        "A plain number needs as_node first. A tuple of one item needs its comma: (self,).",
    ),
    "not one node": (
        "{op} does not have the inputs that the task asks for",
        "The result should be one new node, made directly from the nodes in the example.",
        "Calculate with plain numbers, and call Value(...) once.",
    ),
    "wrong name": (
        "the result of {op} has the wrong op",
        "The pictures take the operation's name from there.",
        "The name is the third argument of Value(...), after the inputs.",
    ),
    # Stages 3, 6 and 7
    "no slopes": (
        "{op} has no slopes",
        "{method} makes a node without saying how fast it changes with each input.",
        "The slopes are the fourth argument of Value(...), after the name.",
    ),
    "bypasses stage 3": (
        "{op} has no slopes",
        "With the number on the right there are slopes, but {method} makes a node without any.",
        "Write it with def, and let it use the operator with self on the left. A line such as "
        "__radd__ = __add__ ties it to the method of stage 2, which gives no slopes.",
    ),
    "one slope each": (
        "{op} does not have one slope for each input",
        "The slopes must be a tuple that is as long as the inputs.",
        "A tuple of one item needs its comma: (slope,).",
    ),
    "slope is a node": (
        "a slope of {op} is not a plain number",
        "A slope says how fast one number changes with another, so it cannot be a node.",
        "Which name in your slopes lacks its .data?",
    ),
    "swapped slopes": ("the slopes of {op} are swapped", *slips.SLIPS["swapped derivatives"][1:]),
    "wrong slope": (
        "a slope of {op} is wrong",
        "It is not how fast the result changes as that input grows.",
        "Nudge the input by 0.001 on paper. Does your formula need its .data, or the result's?",
    ),
    # Stage 4
    "hidden": (
        "each node hides the method _backward",
        "__init__ sets self._backward, and Python finds that before the method of the class.",
        "Karpathy's lecture needs that line and this lesson does not. Delete it.",
    ),
    "wrong way": (
        "_backward changes the node's own gradient, and not those of its inputs",
        "self.grad is complete already. It is the inputs that are waiting for their shares.",
        "Whose .grad belongs on the left of +=?",
    ),
    "own gradient changed": (
        "_backward changes the node's own gradient",
        "self.grad is given. This method only reads it.",
        "Which line assigns to self.grad?",
    ),
    "changed number": (
        "_backward changes an input's number",
        "The backward pass fills in gradients, and leaves the numbers as they are.",
        "Which attribute collects a node's gradient?",
    ),
    "no share": (
        "an input gets nothing from _backward",
        "Its .grad is still 0 after the step.",
        "Does your loop reach every input? Whose gradient is the one that is known?",
    ),
    "no upstream": (
        "_backward leaves out the node's own gradient",
        "The input gets the bare slope, which is right only when self.grad is 1.",
        "The chain rule is a product of two things.",
    ),
    "no local": (
        "_backward leaves out the slope",
        "The input gets self.grad unchanged, which is right only when the slope is 1.",
        "The chain rule is a product of two things.",
    ),
    "wrong share": (
        "_backward gives an input the wrong share",
        "Each input should gain self.grad times the slope in the same position.",
        "Print each input, its slope and what you add, and compare with the example.",
    ),
    "goes further": (
        "_backward goes further than the node's inputs",
        "h may still be waiting for shares from other nodes, so it must not pass anything on yet.",
        "Take one step only. Stage 5 will decide when each node has its turn.",
    ),
    # Stage 5
    "no turn": (
        "a node never has its _backward called",
        "The pass ends without that node's turn.",
        "Print your list. Is every node there, the result too? Does the call have its brackets?",
    ),
    "second pass": (
        "a second pass goes wrong",
        "The first pass is right, and a later one through the same nodes is not.",
        "Does a mark on a node survive, or a default argument? Each call needs a new list and set.",
    ),
    # Stage 8
    "uphill": (
        "learn moves the weights uphill",
        "The weight moves by rate times its gradient, in the direction that makes the loss larger.",
        "A positive gradient means that the loss grows with the weight. Which way should it move?",
    ),
    "no step": (
        "learn does not move a weight",
        "Its .data is the same after the step.",
        "Is backward() called after the zeroing? Note that w = ... only gives the name a new node.",
    ),
    "no rate": (
        "learn ignores the rate",
        "The weight moves by its whole gradient.",
        "How large should a step be?",
    ),
    "wrong step": (
        "learn moves a weight by the wrong amount",
        "Each weight should move once, by rate times its gradient, after one backward pass.",
        "Print each weight's .grad just before it moves, and work out the same by hand.",
    ),
    "moves the data": (
        "learn moves a node that is not a weight",
        "Only the nodes in weights may change. The others are the examples.",
        "Which list does your loop go through?",
    ),
    "not zeroed": (
        "learn does not zero the gradients",
        "The first step is right. The second uses the sum of the old gradient and the new one.",
        "_backward only ever adds. What must each weight's .grad be before a pass?",
    ),
}
