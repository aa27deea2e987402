"""The backward pass told one node at a time."""

from collections import Counter

from micrograd.graph.reading import rule_of
from micrograd.viz.steps.chain_rule import chain_rules
from micrograd.viz.steps.questions import Question, as_shown, ask, slopes_from_screen
from micrograd.viz.steps.recording import HEADINGS, Flow, Step
from micrograd.viz.steps.timeline import Frame, Timeline, arithmetic
from micrograd.viz.text import differ, numeral


class NodeTimeline(Timeline):
    def _backward(self) -> None:
        box_of, steps = self.diagram.box_of, self.recording.steps
        grads = [0.0] * len(self.data)
        awaited = Counter(j for step in steps for j in step.inputs)
        finishes = not (self.replay and self.replay.cut_short)
        for k, step in enumerate(steps):
            if step.position not in box_of and box_of.keys().isdisjoint(step.inputs):
                continue
            flows = [flow for flow in step.flows if flow.position in box_of]
            frame = self._frame(k, step, flows)
            awaited.subtract(step.inputs)
            for j, flow in {flow.position: flow for flow in flows}.items():
                grads[j] = flow.after
                frame.changes += self._gradient(box_of[j], grads, finishes and not awaited[j])
                frame.questions += self._question(step, flow)
            self._add_steps(frame, [k])

    def _question(self, step: Step, flow: Flow) -> list[Question]:
        own = [k for k, j in enumerate(step.inputs) if j == flow.position]
        workings = [
            [as_shown(step.start[own[0]]), *(as_shown(step.upstream) * slopes[k] for k in own)]
            for slopes in slopes_from_screen(self.names.graph, step.position, step.locals)
        ]
        if self.replay and self.replay.mistake == "overwrite":
            workings = [terms[-1:] for terms in workings]
        return ask(f"What is {flow.name}.grad after this step?", flow.after, workings)

    def _frame(self, k: int, step: Step, flows: list[Flow]) -> Frame:
        heading = f"Backward step {k}: {self.names.definition(step.position)}"
        held = (
            f"{step.name}.grad" if self.replay else self.names.derivative(self.root, step.position)
        )
        gradient = f"{held} = {numeral(step.upstream)}"
        verb = "is set to" if self.replay and self.replay.mistake == "overwrite" else "gains"
        text = f"{step.name} passes back {gradient}. Each input {verb} upstream × local."
        frame = Frame("backward", heading, text, self.diagram.box_of.get(step.position))
        if not flows:
            frame.text = f"{step.name} passes back {gradient}, to inputs outside this picture."
            return frame
        frame.table = [HEADINGS, *(flow.cells() for flow in flows)]
        frame.secret = [3, 4, 5, 6] if rule_of(step.node) else [4, 5, 6]
        if self.replay:
            answers = ["should end at", *(numeral(self.right.grads[f.position]) for f in flows)]
            frame.secret.append(len(HEADINGS))
            frame.table = [[*row, answer] for row, answer in zip(frame.table, answers)]
        for flow in flows:
            lines = frame.callouts.setdefault(self.diagram.box_of[flow.position], [])
            lines += arithmetic(flow.upstream, flow.local, flow.contribution)
            if verb == "gains" and differ(flow.after, flow.before + flow.contribution):
                frame.alert = (
                    f"This _backward leaves {flow.name}.grad at {numeral(flow.after)}, and the "
                    f"chain rule gives {numeral(flow.before + flow.contribution)}. Try gradcheck."
                )
        if len(frame.callouts) < len(flows):
            frame.callouts = {
                b: lines if len(lines) <= 6 else [] for b, lines in frame.callouts.items()
            }
            frame.text += " An input that is used twice receives twice."
        elif verb == "gains" and any(flow.before for flow in flows) and not self.replay:
            frame.text += " It adds to what other users have already passed back."
        return frame

    def explanations(self) -> list[list[str]]:
        sums = chain_rules(self.right, self.diagram.box_of)
        return [sums[box.nodes[0]].lines if box.nodes else [] for box in self.diagram.boxes]
