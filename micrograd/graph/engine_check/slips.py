"""What we say about each slip: a title, a cause, and a hint that leaves the work to the learner.

A cause says only what the check saw. Where several slips would look alike, the hint names them.
"""

SLIPS = {
    # Forward values
    "exception": (
        "{op} raises an exception",
        "Your code stopped with an error.",
        "Run the example yourself, and print each name on that line just before it.",
    ),
    "endless": (
        "{op} never finishes",
        "A loop or a recursion never reaches its end.",
        "What gets smaller on each round? Can the same node come round again?",
    ),
    "built on nothing": (
        "{op} is built on an operation that is not written",
        "It applies an operation to a node, and the class has no method for that one yet.",
        "The error names the operation. Write that first, or do without it.",
    ),
    "no node": (
        "{op} does not give a node",
        "The method lacks a return, returns a bare number, or puts a node inside .data.",
        "The result has to take part in the next operation. What must it be for that?",
    ),
    "wrong result": (
        "{op} gives the wrong number",
        "The forward formula is wrong.",
        "Work the example by hand, then follow your method with the same numbers.",
    ),
    "swapped operands": (
        "{op} has its operands the wrong way round",
        "The result is that of the two operands in the other order.",
        "In a method whose name starts with __r, which side of the operator is self on?",
    ),
    "changed input": (
        "{op} changes its input",
        "The result is written into an existing node, and not into a new one.",
        "The backward pass will need the inputs as they were.",
    ),
    "bare number": (
        "{op} cannot take a plain number",
        "The number is treated as a node, and it has no .data or .grad.",
        "What could the method turn the number into, before anything else?",
    ),
    "some numbers": (
        "{op} fails for some plain numbers",
        "The same example works with another plain number.",
        "Does a test such as `if other:` or isinstance treat this number differently?",
    ),
    "unhashable": (
        "nodes cannot go into a set",
        "A class that defines ==, as @dataclass does by default, loses its hash.",
        "Are two nodes that hold equal numbers the same node?",
    ),
    "shared default": (
        "one {op} is shared by every node",
        "Python makes a default argument or a class attribute once, so it keeps all that it gets.",
        "Each node, or each pass, needs a fresh one. Where could that be made?",
    ),
    # Each operation's gradient
    "starts above zero": (
        "a new node's gradient is not zero",
        "Gradients are sums, so whatever they start from ends up in the answer.",
        "Only one node needs a head start, and only when backward() is called on it.",
    ),
    "hidden pass": (
        "each node hides the method backward()",
        "The node has an attribute of the same name, and Python finds that before the method.",
        "One node's step and the whole pass are two things. Give each a name of its own.",
    ),
    "no seed": (
        "the pass does not start from 1",
        "After the pass, the result's own gradient is not 1. All others are multiples of it.",
        "How fast does y change as y changes? Set that before any node takes its turn.",
    ),
    "late seed": (
        "the pass starts from 1 too late",
        "The result's own gradient is not yet 1 when it has its turn.",
        "What does the result's .grad hold at the moment when it takes its turn?",
    ),
    "seeded again": (
        "every node is treated as the result",
        "backward() is called for the inputs too, and not only for the result.",
        "Separate what happens once in a pass from what happens once for each node.",
    ),
    "called early": (
        "the rule of {op} is called, and not stored",
        "The rule runs during the forward pass, and the node keeps what it returned: None.",
        "What is the difference between f and f()?",
    ),
    "wrong owner": (
        "the rule of {op} is attached to its input",
        "The rule is stored on an input, where it replaces that node's own rule.",
        "Whose gradient does this rule pass on? That node should keep it.",
    ),
    "never attached": (
        "{op} passes no gradient back",
        "The inputs' gradients are still 0 after the pass, and no rule was found on the result.",
        "When backward() reaches the result, how does it find out what to do there?",
    ),
    "swapped derivatives": (
        "the derivatives of {op} are swapped",
        "Each input gets the gradient that belongs to the other.",
        "Hold b still and nudge a: which number says how fast the result moves?",
    ),
    "wrong sign": (
        "a derivative of {op} has the wrong sign",
        "The size is right, so a minus sign is missing or is one too many.",
        "As that input grows, does the result rise or fall?",
    ),
    "wrong derivative": (
        "a derivative of {op} is wrong",
        "The gradient that the input gets is not the slope of what the forward pass computes.",
        "Differentiate on paper. Does your formula need the input's .data, or the result's?",
    ),
    "gradient is a node": (
        "the rule of {op} makes a gradient that is a node",
        "The rule computes with a node in place of its number.",
        "Which name in the formula lacks its .data or its .grad?",
    ),
    "no upstream": (
        "the rule of {op} ignores or misuses the gradient from above",
        "It is right when the result's own gradient is 1, and wrong when that is another number.",
        "The chain rule is a product of two things. Are both there, with brackets where needed?",
    ),
    "in place": (
        "{op} does not do what the plain operator does",
        "The plain operator is right, and the in-place method gives another number or gradient.",
        "What does Python do with this line if the class has no in-place method at all?",
    ),
    "input left out": (
        "{op} forgets an input",
        "One of the operation's inputs is never reached from the result.",
        "Compare what goes into the formula with what goes into the new node.",
    ),
    # A node used twice
    "overwrites": (
        "{op} overwrites a gradient",
        "It assigns with =, so the last use of a node wipes out what the others gave it.",
        "A node that is used twice affects the result in two ways. What is their joint effect?",
    ),
    "inputs in a set": (
        "{op} loses track of its inputs",
        "The inputs are kept in a set, which forgets their order and holds a repeated one once.",
        "Each derivative must meet the input that it belongs to. Which container sees to that?",
    ),
    "used twice": (
        "{op} goes wrong when a node is used twice",
        "The contributions of the two uses are not simply added up.",
        "Follow the example by hand. Does each use get to add its share, exactly once?",
    ),
    # The order of the pass
    "not reversed": (
        "the gradient stops after one step",
        "The gradient reaches the result's own inputs, and goes no further.",
        "A node can only pass on what it has received. Which end of your list must go first?",
    ),
    "wrong pass": (
        "backward() leaves a wrong gradient",
        "The nodes' own steps get it right if they start from 0 and run once, in a right order.",
        "Print the nodes that your loop visits. Does each take its step? What else sets a .grad?",
    ),
    "visited twice": (
        "a node passes its gradient on more than once",
        "This happens in a graph in which a node lies on more than one path to the result.",
        "Print the nodes that take a turn. How does the walk tell that it has been at a node, and "
        "which of its lines does that test skip?",
    ),
    "a turn for each input": (
        "the result takes more than one turn",
        "This happens even in a graph of one operation, where no two paths meet.",
        "Print the nodes that take a turn. Which lines belong inside the loop over a node's "
        "inputs, and which after it?",
    ),
    "too early": (
        "a node takes its turn too early",
        "The order is not topological: it passes its gradient on before that is complete.",
        "Should a node join the list before its inputs have joined, or after?",
    ),
    "wrong in a larger graph": (
        "a gradient goes wrong in a larger graph",
        "Each operation was right in the smaller examples.",
        "Print each node's .grad after the pass. Which is the first, from y back, that is wrong? "
        "Does each node take one turn, after all its users? Does anything clip or round?",
    ),
    "equal nodes": (
        "nodes with equal numbers are taken for one",
        "Two nodes hold equal numbers, and only one of them passes its gradient on.",
        "Are they the same node? `in` compares with ==, and @dataclass defines == by the fields.",
    ),
    # Learning
    "wrong steps": (
        "{op} does not move the weights as it should",
        "Each call must zero the gradients, run backward() and subtract rate times each gradient.",
        "Stage 8 of lesson 2 checks this method in more detail.",
    ),
    "does not learn": (
        "a small network does not learn as it should",
        "Single passes are right, and several steps on the same weights are not.",
        "Build and differentiate two graphs from the same leaves. Does the second inherit a saved "
        "order, a visited mark or a copy of .data?",
    ),
}

COMMON_CAUSE = (
    "Many operations go wrong in the same way, so the slip is likely in code that they share.",
    "Follow the example by hand through __init__, any helper, and the loop in backward().",
)

# One habit shows in many operations, and is reported once.
HABITS = {
    "bare number", "some numbers", "unhashable", "gradient is a node", "in place",
    "called early", "wrong owner", "never attached", "wrong pass",
    "no upstream", "overwrites", "inputs in a set", "used twice", "input left out", "seeded again",
}  # fmt: skip
