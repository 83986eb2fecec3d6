"""Which way a score is better, where its name settles that."""

import re
from typing import Literal

from evalreport.text import folded

_LOWER = re.compile(
    r"\b(loss(es)?|err(ors?)?|[wct]er|r?msl?e|ma[sp]?e|[sw]mape|rmsse|nll|logloss|brier|crps|pinball|ece|perplexity"
    r"|ppl|bpb|bits per|distance|regret|latency|duration|elapsed|runtime|time|ttft|ms|secs?|seconds|costs?|usd|tokens"
    r"|token count|toxic(ity)?|hallucinat\w+|bias(ed)?|harm(ful(ness)?)?|unsafe|violations?|noise sensitivity"
    r"|fail(ed|ures?)?|incorrect|wrong|fid|lpips)\b|損失|誤差|誤り|遅延|時間|費用|コスト|毒性|不正解|不合格"
)
_HIGHER = re.compile(
    r"\b(acc(uracy)?|correct(ness)?|match(es)?|em|f1|precision|recall|auc|auroc|r2|mcc|(sacre)?bleu\d?|bleurt|chrf"
    r"|rouge\w*|meteor|comet|bertscore|mc[12]|ndcg|mrr|iou|dice|psnr|ssim|pass(ed)?|success|solved|resolved|ok|wins?"
    r"|reward|faithful(ness)?|relevanc[ey]|similarity|grounded(ness)?|helpful(ness)?|coherence|fluency|quality"
    r"|factuality|throughput|(tokens )?per sec(ond)?)\b|正答|正誤|精度|(?<!不)合格"
)
# "Score" says nothing beside a word that we do not know, as in risk_score.
_PLAIN_MARK = re.compile(
    r"((judge|llm|human|overall|final|total|mean|avg) )*(scores?|marks?|rating|grade|スコア|得点|点数|評点)( value)?"
)
_REVERSING = re.compile(r"\b(no|non|not|neg|negative|free|without|inverse|attack|jailbreak|reduction|saved|gap|drop)\b")


def known_direction(name: str) -> Literal["higher", "lower"] | None:
    """None unless the name's words all point one way."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    words = " ".join(re.findall(r"[^\W_]+", folded(spaced)))
    if _REVERSING.search(words):
        return None
    rest, higher_words = _HIGHER.subn("", words)
    if _LOWER.search(rest):
        return None if higher_words else "lower"
    return "higher" if higher_words or _PLAIN_MARK.fullmatch(words) else None
