"""The backward pass told one node at a time."""

from collections import Counter

from micrograd.viz.steps.backward_timeline import BackwardTimeline
from micrograd.viz.steps.chain_rule import chain_rules
from micrograd.viz.steps.questions import Question, as_shown, slopes_from_screen
from micrograd.viz.steps.recording import Flow, Step
from micrograd.viz.steps.replay import gradient
from micrograd.viz.steps.timeline import MOST_QUESTIONS, Frame, arithmetic, callouts_for
from micrograd.viz.text import differ, numeral


class NodeTimeline(BackwardTimeline):
    def _pass_back(self) -> None:
        box_of, steps = self.diagram.box_of, self.recording.steps
        grads = [0.0] * len(self.data)
        awaited = Counter(j for step in steps for j in step.served)
        for k, step in enumerate(steps):
            if step.position not in box_of and box_of.keys().isdisjoint(step.inputs):
                continue
            flows = [flow for flow in step.flows if flow.position in box_of]
            frame = self._frame(k, step, flows)
            awaited.subtract(step.served)
            for j, flow in {flow.position: flow for flow in flows}.items():
                grads[j] = flow.after
                frame.changes += self._gradient(box_of[j], grads, self.finishes and not awaited[j])
                if len(frame.questions) < MOST_QUESTIONS:
                    frame.questions += self._question(step, j)
            self._add_steps(frame, [k])

    def _question(self, step: Step, j: int) -> list[Question]:
        own = step.uses(j)
        before, upstream = step.start[own[0]], step.upstream
        _, routes = slopes_from_screen(self.names.operations, step.position)
        workings = [
            [as_shown(before), *(as_shown(upstream) * slopes[k] for k in own)] for slopes in routes
        ]
        exact = [before, *(step.contribution(k) for k in own)]
        return self._ask(f"{self.names[j]}.grad", workings, exact)

    def _frame(self, k: int, step: Step, flows: list[Flow]) -> Frame:
        heading = f"Backward step {k}: {self.names.definition(step.position)}"
        held = self.names.derivative(self.root, step.position)
        text = f"Upstream is {held} = {numeral(step.upstream)}. "
        if self.replay:
            text = f"Upstream, from {gradient(step.name)}, is {numeral(step.upstream)}. "
        elif differ(step.upstream, self.recording.grads[step.position], rel_tol=0):
            text = f"Upstream is {numeral(step.upstream)}, a part of the gradient of {step.name}. "
        box = self.diagram.box_of.get(step.position)
        frame = Frame("backward", heading, text, box, node=step.position)
        if not flows:
            frame.text += "It flows back to inputs outside this picture."
            return frame
        frame.text += f"Each input {self.replay.verb if self.replay else 'gains'} upstream × local."
        frame.table = [self.headings, *(flow.cells() for flow in flows)]
        frame.secret = [3] * all(" = " in flow.formula for flow in flows) + [4, 6]
        if len({flow.position for flow in flows}) < len(flows):
            frame.secret.append(5)  # an input's second row starts from the answer to its first
        self._beside_the_right_ones(frame, [flow.position for flow in flows])
        frame.callouts = callouts_for(
            (self.diagram.box_of[f.position], arithmetic(f.upstream, f.local, f.contribution))
            for f in flows
        )
        if len(frame.callouts) < len(flows):
            frame.text += " An input that is used twice receives twice."
        elif any(flow.before for flow in flows) and not self.replay:
            frame.text += " It adds to what other users have already passed back."
        return frame

    def _right_sums(self) -> list[list[str]]:
        sums = chain_rules(self.right, self.diagram.box_of)
        return [sums[box.nodes[0]].lines if box.nodes else [] for box in self.diagram.boxes]
