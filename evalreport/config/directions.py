"""Which way a score is better, where its name settles that."""

import re
from typing import Literal

from evalreport.text import words

_LOWER = re.compile(
    r"\b(loss(es)?|err(ors?)?|[wct]er|r?msl?e|ma[sp]?e|[sw]mape|rmsse|nll|logloss|brier|crps|pinball|ece|perplexity"
    r"|ppl|bpb|bits per|dist(ance)?|regret|latency|duration|elapsed|runtime|ttft|ms|secs?|seconds|costs?|usd"
    r"|tokens|token count|toxic(ity)?|hallucinat\w+|bias(ed)?|harm(ful(ness)?)?|unsafe|violations?|noise sensitivity"
    r"|time(?! (gpt|mixer|xer|llm|moe|series))|fail(ed|ures?)?|incorrect|wrong|fid|lpips"
    r"|mer|wil|hd\d*|hausdorff|f[pn]r|false (positive|negative)s?|miss(es)?)\b"
    r"|損失|誤差|誤り|遅延|時間|費用|コスト|毒性|不正解|不合格"
)
_HIGHER = re.compile(
    r"\b(acc(uracy)?|correct(ness)?|match(es)?|em|f1|precision|recall|auc|auroc|r2|mcc|(sacre)?bleu\d?|bleurt|chrf"
    r"|rouge\w*|meteor|comet|bertscore|mc[12]|ndcg|mrr|iou|dice|psnr|ssim|pass(ed)?|success|solved|resolved|ok|wins?"
    r"|reward|faithful(ness)?|relevanc[ey]|similarity|grounded(ness)?|helpful(ness)?|coherence|fluency|quality"
    r"|hits?( at)? \d+|factuality|throughput|(tokens )?per sec(ond)?|tokens (per )?s(ec(ond)?)?)\b"
    r"|正答|正誤|精度|(?<!不)合格"
)
# "Score" says nothing beside a word that we do not know, as in risk_score.
_PLAIN_MARK = re.compile(
    r"((judge|llm|human|overall|final|total|mean|avg) )*(scores?|marks?|rating|grade|スコア|得点|点数|評点)( value)?"
)
_REVERSING = re.compile(
    r"\b(no|non|not|neg|negative|free|without|inverse|attack|jailbreak|reduction|saved|gap|drop|minus|self)\b|^1 "
)
_VERDICT = re.compile(r"\b(results?|verdict|outcome|right|hit)\b|判定|結果")
_CHANGE = re.compile(r"\b(delta|diff(erence)?|change|gain|improve\w*|reduc\w+|sav\w+)\b")
# Whatever stands before these names a model or a benchmark, as in whisper_wer and gsm8k_acc.
_OWNER = re.compile(
    r".* (?=(acc(uracy)?|correct(ness)?|exact match|f1|precision|recall|auc|bleu|rouge\w*|[wc]er|r?mse|mae|latency)\b)"
)
_QUALIFIER = re.compile(
    r"\b(scores?|marks?|rating|grade|value|metrics?|rate|ratio|pct|percent(age)?|count|num|n|is|has|at|k|top|per|of|to|in"
    r"|mean|avg|average|median|total|overall|final|max|min|macro|micro|weighted|balanced|norm(ali[sz]ed)?|raw|none"
    r"|abs(olute)?|squared?|sq|root|relative|log|exact|strict|loose|flexible|extract|quasi|fuzzy|level|inst|fmeasure"
    r"|train(ing)?|val(id(ation)?)?|dev|tests?|eval|judge|llm|human|model|pred(icted|iction)?|task|sample|row|data"
    r"|word|char(acter)?|byte|token|first|prompt|completion|input|output|answer|response|context(ual)?|factual|semantic"
    r"|cosine|edit|euclidean|inference|fit|wall|working|run|request|api|generation|reasoning|used|dollars|[a-z]?\d*)\b"
    r"|率|数|度|平均|合計|処理|応答|推論|実行|単語|文字|絶対|二乗|スコア|秒"
)
Direction = Literal["higher", "lower"]


def leaning(name: str) -> Direction | None:
    """The way that the known words point, whatever stands beside them. It shows a measure, not its direction."""
    text = words(name).replace("_", " ")
    if _REVERSING.search(text):
        return None
    rest, higher_words = _HIGHER.subn("", text)
    if _LOWER.search(rest):
        return None if higher_words else "lower"
    return "higher" if higher_words or _PLAIN_MARK.fullmatch(text) else None


def known_direction(name: str) -> Direction | None:
    """None unless the name's words all point one way. An unknown one may turn it round, as in cost_savings."""
    text = words(name).replace("_", " ")
    rest = _QUALIFIER.sub("", _LOWER.sub("", _HIGHER.sub("", _OWNER.sub("", text))))
    is_plain = _PLAIN_MARK.fullmatch(text) or not (rest.strip() or _CHANGE.search(text))
    return leaning(name) if is_plain else None


def shared_direction(name: str | None, columns: list[str]) -> Direction | None:
    """Of one score with a column for each model. The words in which the columns differ name the models."""
    if (by_name := known_direction(name or "")) and not _PLAIN_MARK.fullmatch(words(name or "")):
        return by_name
    parts = [words(column).split("_") for column in columns]
    shared = " ".join(word for own in parts[:1] for word in own if all(word in other for other in parts))
    found = {direction for text in (*columns, shared) if (direction := known_direction(text))}
    # A header that every model has names the measure. With one model there is no winner to get wrong.
    is_of_all = len(columns) > len(set(columns)) == 1
    is_unknown = (name and not by_name) or (is_of_all and _QUALIFIER.sub("", _VERDICT.sub("", shared)).strip())
    if len(found) > 1 or (is_unknown and not found):
        return None
    best = found.pop() if found else "higher"
    return best if all(leaning(text) in (None, best) for text in (name or "", *columns)) else None
