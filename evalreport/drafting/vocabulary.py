"""The names that people and tools give to columns. Only `init` goes by them; `run` does what the config says."""

import re

TRUTH = (
    *("y_true", "ytrue", "truth", "true", "target", "obs", "observed", "actual", "ground_truth", "true_label"),
    *("y_test", "gold", "gold_label", "label_ids", "true_labels", "label", "y", "class", "outcome", "labels"),
    *("targets", "正解", "正解ラベル", "実測値", "実測", "目的変数"),
)
ROW_NUMBER = (".row", "rowindex", "row_index")
ID = (*ROW_NUMBER, "id", "row_id", "case_id", "sample_id", "uid", "症例id", "番号")
ROLES = {
    "fold": ("fold", "cv_fold", "fold_id", "resample"),
    "split": ("split", "part", "partition", "set", "subset"),
    "weight": ("weight", "weights", "sample_weight", "sampling_weight", "重み"),
    "group": ("group", "group_id", "patient_id", "subject_id", "patient", "subject", "患者id"),
}
TRAINING = ("train", "training", "trn", "学習", "訓練")
TESTING = ("test", "testing", "holdout", "テスト", "評価")
MODEL = (
    *("wflow_id", "model", "model_name", "model_id", "method", "algorithm", "estimator", "learner", "system"),
    *(".config", "モデル"),
)
SEED = ("seed", "random_state", "random_seed", "run", "run_id", "シード", "乱数シード")
REPETITION = ("repeat", "rep", "repetition", "repeat_id")
REPEAT = (*REPETITION, "iteration", "iter", *ROLES["fold"], "id2")
STEP = ("date", "time", "timestamp", "year", "month", "week", "day", "visit", "step", "horizon")
_OUTPUTS = {
    "logit": r"logits?",
    "confidence": r"(?:pred(?:icted|iction)?_)?(?:confidence|conf)|確信度",
    "probability": r"prediction_score|(?:y_?|(?:y_)?pred(?:icted|iction)?_)?prob(?:as?|s|ability|abilities)?|p|risk"
    r"|予測確率|確率",
    "score": r"(?:y_?|pred(?:icted)?_)?scores?|スコア",
    "prediction": r"y_?pred|y_?hat|(?:prediction|predicted|pred)_(?:labels?|class)|predictions?|predicted|predict"
    r"|preds?|予測ラベル|予測値|予測",
}


def output_kind(header: str) -> tuple[str | None, str | None]:
    """What a header says that it holds, and the model that it names, as in `forest_prob` or `pred_tree`."""
    text = header.strip(" ._-")
    for shape in ("(?:{})()", "(?:{})[._ -](.+)", "(.+)[._ -](?:{})"):
        for kind, words in _OUTPUTS.items():
            if found := re.fullmatch(shape.format(words), text, re.IGNORECASE):
                return kind, found[1] or None
    return None, None


def is_id(header: str) -> bool:
    return header.lower() in ID or bool(re.search(r"[_ ]id$|ID$|[a-z]Id$", header))
