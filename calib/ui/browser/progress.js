// Shows what progress_bar.py says: the steps, the bar, and what the next screens are for.
import { element } from "./elements.js";
import { withCommas } from "./numbers.js";

function position({ answered, total }) {
  const screens = answered === 1 ? "screen" : "screens";
  if (answered === total) return answered ? `${withCommas(answered)} ${screens} done` : "";
  return `Screen ${withCommas(answered + 1)} of about ${withCommas(total)}`;
}

export function progressBar() {
  const bar = element("progress", { value: 0, ariaLabel: "Progress" });
  const screens = element("strong");
  const stages = element("ol.stages", { ariaLabel: "Steps of the labelling" });
  const purpose = element("span.wide.quiet.purpose");

  // Without `progress`, as during a scan, the bar stays where it was.
  function show(progress, { withPurpose }) {
    const isOver = !progress || progress.share === 1;
    const stage = (name) =>
      element("li", { ariaCurrent: name === progress.step ? "step" : null }, name);
    stages.replaceChildren(...(isOver ? [] : progress.steps.map(stage)));
    purpose.textContent = progress?.reason || (withPurpose && !isOver ? progress.purpose : "");
    if (!progress) return;
    bar.value = progress.share;
    screens.textContent = position(progress);
  }

  return { nodes: [bar, screens, stages, purpose], show };
}
