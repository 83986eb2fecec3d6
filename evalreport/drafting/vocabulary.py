"""The names that people and tools give to columns. Only `init` goes by them, and the values have the last word."""

import re
from functools import cache
from typing import NamedTuple

from evalreport.config.directions import leaning
from evalreport.inputs.telltales import CASE, COUNT, JUDGED, MODEL, OCCASION, ROW_ID, ROW_NUMBER, SUBJECT
from evalreport.text import words as words

TRUTH = (  # the surest first
    *("y_true", "ytrue", "truth", "true", "target", "obs", "observed", "actual", "actuals", "ground_truth"),
    *("true_label", "y_test", "gold", "gold_label", "label_ids", "true_labels", "target_value", "label", "y", "class"),
    *("outcome", "labels", "targets", "正解", "正解ラベル", "正解値", "実測値", "実測", "実績", "実績値", "目的変数"),
    *("y_real", "valor_real", "gt_label", "expected_label", "correct_label", "human_label", "真实值", "实际值"),
)
# From here on, patterns are matched against `words(text)`.
_ROLES = {
    "truth": "|".join(TRUTH),
    "row": ROW_NUMBER,
    "id": ROW_ID,
    "case": CASE,
    "fold": r"(cv_|k_?|outer_)?fold(_(id|no|num|number|idx|index|assignment))?|cv_split|resample|フォールド",
    "repeat": r"repeat(_id)?|rep|repetition",
    "resampling": r"iteration|iter|id2",
    "seed": r"(random_)?seed|random_state|run(_id)?|(乱数)?シード|semilla",
    "model": MODEL,
    "split": r"(data_)?split|part|partition|set|subset",
    "site": r"(site|hospital|cent(er|re)|cohort|data_?set|test_set)(_name|_id)?"
    r"|target_name|variable|endpoint|assay|施設名?|病院",
    "subject": SUBJECT,
    "group": r"group",
    "weight": r"(sampl(e|ing)|case|survey|instance)_weights?",
    "weight or feature": r"weights?|重み",
    "count": COUNT,
    "origin": r"cutoff(_date)?|origin(_date)?|(forecast|reference|issued?)_date|as_of|予測日|起点",
    "step": rf"{OCCASION}|step|h|horizon|lead(_time)?",
    "series": r"unique_id|item_id|series(_id)?",
    "quantile": r"quantile(_level)?|percentile|tau|output_type_id|分位点?",
    "metric": r"(metric|scorer|criterion|evaluator|judge|structure|organ)(_name)?|指標|評価(項目|観点)",
    "threshold": r"(decision_)?threshold|閾値|しきい値",
    "failure": JUDGED,
    "setting": r"index|idx|(?!pred).+_(index|idx|number|threshold)"
    r"|temperature|top_[kp]|max_tokens|created(_at)?|difficulty|(n|num)_(?!tokens).+|.+_len(gth)?|p_value"
    r"|(score|pred(icted)?|prob|risk)_(.+_)?(decile|quintile|bin|band|pct(ile)?|percentile)|(問題|通し)番号|q_?no|propensity_score",
    "component": r"trend|season(al(ity)?)?|holidays|daily|weekly|yearly|(.+_)?lag_?\d+(_.+)?|(.+_)?top_?[2-9](_.+)?"
    r"|gt_prob|(true|correct)_(class|label)_prob|prob_(of_)?(gt|label|(true|correct)_(class|label))|.+_(loc|scale)",
    "spread": r"(.+_)?(std|std_?dev|sd|se|variance|sigma|uncertainty|entropy|resid(uals?)?\d*|half_?width)(_.+)?"
    r"|(pred(iction)?|y_?hat)_var|prediction_(cost|time)|(pred(iction)?|forecast|standard)_(err(or)?|latency|ms|time_m?s)|残差|予測誤差"
    r"|prob_(iqr|cv|margin)|pred(ict)?_(ms|elapsed)|forecast_attainment",
}
_OUTPUTS = {
    "logit": r"logits?",
    "confidence": r"(?:pred(?:icted|iction)?_)?(?:confidence|conf)|確信度",
    "probability": r"(?:y_?|(?:y_)?pred(?:icted|iction)?_)?prob(?:as?|s|ability|abilities)?|p|p_?hat|risk"
    r"|scored probabilities|予測確率|確率",
    "score": r"(?:y_?|pred(?:icted|iction)?_)?scores?|スコア|異常度",
    "prediction": r"y_?pred|y_?hat|(?:prediction|predicted|pred|scored)[_ ]?(?:labels?|class)|predictions?"
    r"|predicted|predict|(?:oof_)?preds?|oof|予測ラベル|予測値|予測|预测值?|predicci[oó]n|predicho",
}
# A layout that is known by name: the headers that it has, and the roles that it gives to headers.
_LAYOUTS = {
    "lm-evaluation-harness": (
        r"doc_id (doc|filter|filtered_resps)",
        {
            "id": "doc_id",
            "variant": "filter",
            "text": r"(doc|arguments|(filtered_)?resps|metrics)(\..*)?|target|.*_hash|.*perplexity|bits_per_byte",
        },
    ),
    "PyCaret 2": ("Label Score", {"prediction": "Label", "confidence": "Score"}),
    "ML.NET": ("Label Score Predict(edLabel|ion)", {"truth": "Label", "score": "Score"}),
    "PyCaret 3": ("prediction_label prediction_score", {"confidence": "prediction_score"}),
    "Hugging Face's Trainer": ("label_ids predictions", {"logit": "predictions"}),
    "Weka": ("inst# predicted prediction", {"confidence": "prediction"}),
    "SPSS": (r"PRE_\d", {"prediction": r"PRE_\d+"}),
    "SPSS Modeler": (
        r"\$\w+-.+",
        {"prediction": r"\$(?P<model>XF|XR|KNN|[A-Z])-.+", "confidence": r"\$(?P<model>XF|[A-Z])C-.+"},
    ),
    "SAS Enterprise Miner": (
        "EM_CLASSIFICATION EM_PROBABILITY",
        {"prediction": "EM_CLASSIFICATION", "probability": "EM_EVENTPROBABILITY", "text": "EM_PROBABILITY|[PIUFR]_.+"},
    ),
    "KNIME": (r".+\(Confidence\)", {"confidence": r".+ \(Confidence\)", "prediction": r"Prediction \([^()]+\)"}),
    "promptfoo": ("testIdx", {"row": "testIdx", "text": r"promptId|(prompt|vars)\..+"}),
    "Exponential smoothing": ("level seasonal", {"component": "level|slope"}),
    "NeuralProphet": ("yhat1 trend", {"component": r"ar\d+|(season|event|(lagged|future)_regressor)s?_.+"}),
    "mlr3": ("truth response", {"prediction": "response"}),
    "fable and broom": (r"\.(mean|fitted)", {"prediction": r"\.(mean|fitted)"}),
    "NONMEM": ("DV PRED IPRED", {"prediction": "I?PRED"}),
    "brms": (r"Estimate Est\.Error", {"prediction": "Estimate"}),
    "CatBoost": ("RawFormulaVal", {"logit": "RawFormulaVal", "prediction": "Class"}),
    "MetricX": ("source hypothesis prediction", {"text": "source|hypothesis|reference", "score": "prediction"}),
    "BigQuery ML": ("forecast_value", {"prediction": "forecast_value"}),
    "OpenAI Evals": ("event_id sample_id type", {"text": r"(spec|final_report)(\..*)?|event_id|run_id|created_\w+"}),
}
FORECAST = r"(.+_)?(forecast|fcst)(_.+)?"
# Beside columns that are named as outputs, these are models too.
A_MODEL = (
    r"y_(baseline|dummy)|(y_)?(s|seasonal_)?naive|persistence|ensemble|blend|stack(ed|ing)|(auto_?|s)?arimax?|prophet"
    r"|xgb(oost)?|lgbm?|light_?gbm|cat_?boost|svm|svc|mlp|knn|log_?reg|random_forest|lstm|cnn|bert"
    r"|(y_)?(ridge|lasso|elastic_?net)|tab_?(net|pfn)|tft|n_?(hits|beats)|croston.*|holt_winters|(zero|few)_shot"
    r"|.+_(regressor|classifier)|(linear|logistic)_regression"
)
BASELINE = r"base(line)?|random|dummy|naive|null|mean|shuffled"
_MAY_BE_A_MODEL = (
    rf"{A_MODEL}|{BASELINE}|model|pred|(^|_)(fit|rf|lr|dt|nb|nn|g?lm|gam|gbm|ols|ets|ces|theta|tree|net)"
    r"(_|\d|$)|forest"
)
_AN_ABLATION = r"(^|_)(w_o|wo|with|aux(iliary)?|focal)_"
_PREDICTABLE = r"^(scores?|スコア)$|toxic|hallucinat|bias|harm|unsafe|similarity|relevanc|quality|reward|rating|grade"


class Hint(NamedTuple):
    """What a header says that it holds, and the model that it names, as in `forest_prob` or `pred_tree`."""

    role: str | None = None
    model: str | None = None

    @property
    def is_output(self) -> bool:
        return self.role in _OUTPUTS


def lookup(patterns: dict[str, str], text: str) -> str | None:
    return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, words(text))), None)


def output_hint(header: str) -> Hint:
    text = re.sub(
        r"(?i)\s*[(（][%％][)）]$|(?<=^prediction) ?\((.*)\)$", lambda found: f"_{found[1] or ''}", header
    ).strip(" ._-")
    for shape in ("(?:{})()", "(?:{})[._ -](.+)", "(.+)[._ -](?:{})"):
        for role, pattern in _OUTPUTS.items():
            if found := re.fullmatch(shape.format(pattern), text, re.IGNORECASE):
                return Hint(role, found[1].strip(" ._-") or None)
    return Hint()


def hints(headers: list[str]) -> dict[str, Hint]:
    found = {header: Hint(role) if (role := lookup(_ROLES, header)) else output_hint(header) for header in headers}
    for pair in filter(None, (re.fullmatch(r"(.+)([._])(score|confidence|proba?)", header) for header in headers)):
        if found.get(label := f"{pair[1]}{pair[2]}label", Hint("truth")).role != "truth":  # bert_label and bert_score
            model = None if output_hint(pair[1]) == ("prediction", None) else pair[1]
            found |= {label: Hint("prediction", model), pair[0]: Hint(output_hint(pair[3]).role, model)}
    for signature, roles in _LAYOUTS.values():
        if all(any(re.fullmatch(part, header) for header in headers) for part in signature.split()):
            matches = ((role, re.fullmatch(roles[role], header)) for role in roles for header in headers)
            found |= {match[0]: Hint(role, match.groupdict().get("model")) for role, match in matches if match}
    return found


@cache
def is_id(header: str) -> bool:
    return lookup(_ROLES, header) in ("id", "row") or bool(re.search(r"[^a-z]id$", words(header)))


def is_measure(header: str) -> bool:
    """Whether it is named for how well or how dearly a model did. A toxicity may be what it predicts."""
    return bool(leaning(header)) and not re.search(f"{_PREDICTABLE}|{_AN_ABLATION}", words(header))


def may_name_a_model(name: str) -> bool:
    return re.search(_MAY_BE_A_MODEL, words(name)) is not None


def label_of(column: str) -> str:
    """`true_cat` is the truth of `cat`."""
    word = "(?:y_true|true|truth|targets?|labels?|gold|actual|observed|y|実測|実績|正解)"
    return re.sub(rf"^{word}[._ ](?=.)|(?<=.)[._ ]{word}$", "", column, count=1, flags=re.IGNORECASE)
