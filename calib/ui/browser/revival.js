// Brings a notebook's widget back after a slow start. anywidget gives this script two seconds to
// load. If a busy browser takes longer, anywidget drops all that Python sends, for good.
// It does still initialize the script, and messages to Python still go out.

const GRACE_MS = 500;

// Pings Python. If the kernel has dealt with the ping and no pong has come, the `model` is deaf,
// and widget.py shows a new one in its place. A busy kernel only delays the verdict.
export function reviveIfDeaf(model) {
  let hasHeard = false;
  model.on("msg:custom", () => {
    hasHeard = true;
  });
  function onKernelStatus({ content }) {
    if (content.execution_state !== "idle") return;
    setTimeout(() => {
      if (!hasHeard) model.send({ deaf: true });
    }, GRACE_MS);
  }
  try {
    model.send({ ping: true }, { iopub: { status: onKernelStatus } });
  } catch {
    // There is no kernel, which the view will say.
  }
}
