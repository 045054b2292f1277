"""The column names that are understood without an option, as `column_key` writes them."""

# In the order in which they are joined when a row has several.
BACKGROUND = ("instruction", "passage", "paragraph", "article", "story", "body")
INPUTS = ("context", "prompt", "input", "question")
# These may mean something else, so they count only in a row that has none of the above.
OTHER_INPUTS = (
    *("problem", "query", "task", "text", "sentence", "sentence1", "sentence2"),
    *("premise", "hypothesis", "inputs"),
)
# Beside a `context` and nothing else, one of these is the question about it.
QUESTIONS = ("problem", "query", "task")
LABELS = ("answer", "target", "expected")
# Likewise. The first that a row has is taken.
OTHER_LABELS = (
    *("answers", "answerkey", "answer_key", "correct_answer", "ground_truth", "gold_label", "gold"),
    *("expected_answer", "expected_output", "label_text", "label", "correct", "final_answer"),
    *("solution", "ideal", "reference_answer", "chosen", "preferred_output", "labels", "targets"),
    "expectedoutput",
)
CHOICES = ("choices", "options", "endings", "question.choices", "target_scores")
OUTPUTS = ("output",)
OTHER_OUTPUTS = ("response", "completion")

MESSAGES = ("messages", "request.messages")
OTHER_MESSAGES = (
    *("traj", "trajectory", "conversations", "conversation", "history", "contents"),
    *("request.input", "request.contents", "body.messages", "input.messages", "inputs.messages"),
    *("steps", "events"),
)
SYSTEM = (
    *("system", "instructions", "request.system", "request.instructions"),
    *("body.system", "input.system"),
)
TASK_SYSTEM = ("system", "system_prompt")
TOOLS = (
    *("tools", "request.tools", "body.tools", "input.tools"),
    *("agent.tool_definitions", "functions", "function"),
)
# What stands beside the task in a request to a model.
SETTINGS = ("model", "system", "tools", "config", "temperature", "max_tokens", "stream")
SPANS = ("resourcespans", "resource_spans", "resourcelogs", "resource_logs", "spans")

EXPECTED = ("expected_outcome", "expected_output", "expected_actions", "ground_truth")
TASK_IDS = ("task_id", "taskid", "instance_id")
TIMES = ("timestamp", "time", "created_at", "createdat", "start_time", "created")
# A row with one of these is an export's, which `exports.py` rewrites.
EXPORTS = ("run_type", "__expected", "__expected1")

# A file's own description may have these as well as a row, so they say nothing of what is a row.
_ALSO_IN_WRAPPERS = {"inputs", "labels", "targets", "steps", "events"}
# Names that help to find a header, but do not make the object that has them a sample.
WEAK = frozenset((*BACKGROUND, *OTHER_INPUTS, *OTHER_LABELS, *OTHER_MESSAGES)) - _ALSO_IN_WRAPPERS
