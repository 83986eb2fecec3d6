"""`init` writes a config that runs, for the files that common tools save."""

import numpy as np
import pytest
from helpers import evaluate_files, refusal, value, write_files
from pytest import approx

THREE = "a,a,0.8,0.1,0.1\nb,c,0.1,0.3,0.6\nc,c,0.1,0.1,0.8\n"


@pytest.mark.parametrize(
    ("text", "options", "metric", "expected"),
    [
        ("y_true,y_pred,prob_a,prob_b,prob_c\n" + THREE, [], "brier", 0.98 / 3),
        ("truth,.pred_class,.pred_a,.pred_b,.pred_c\n" + THREE, [], "brier", 0.98 / 3),
        ("obs,pred,a,b,c\n" + THREE, [], "brier", 0.98 / 3),
        ("target,prediction\n1,0.9\n0,0.2\n1,0.1\n", [], "roc_auc", 0.5),
        ("target,prediction_x,prediction_y,prediction_z\n0,1,0,0\n1,0,0.5,0.5\n2,0,0,1\n", [], "brier", 0.5 / 3),
        ("price,.pred\n1.5,2\n2.5,2\n4,4\n", ["--truth", "price"], "mae", 1 / 3),
        ("obs,pred\n1,1.5\n2,2\n3,3\n", [], "mae", 0.5 / 3),
        ("label,predict,p0,p1\n1,1,0.1,0.9\n0,0,0.8,0.2\n", [], "brier", 0.025),
        ("x,PCR,prediction_label,prediction_score\n0.3,1,1,0.6\n0.9,0,0,0.9\n", ["--truth", "PCR"], "roc_auc", 1),
        ("truth,sick,well,predicted\nsick,0.9,0.1,sick\nwell,0.2,0.8,well\n", ["--positive", "sick"], "brier", 0.025),
        ("disease,scan\nyes,yes\nno,yes\n", ["--truth", "disease"], "accuracy", 0.5),
        ("Export\n正解;予測確率\n陽性;0,9\n陰性;0,2\n", [], "brier", 0.025),
        ("Class,Label,Score\n1,1,0.6\n0,0,0.9\n", [], "roc_auc", 1),
        ("y,pred,confidence\n1,1,0.6\n0,0,0.9\n", [], "roc_auc", 1),
        ("y,prediction_label,prediction_score_0,prediction_score_1\n1,1,0.1,0.9\n0,0,0.8,0.2\n", [], "brier", 0.025),
        ("y,logit_0,logit_1\n1,-3,-1\n0,5,2\n", [], "roc_auc", 1),
        ("y,sex_F,sex_M,y_pred\n1,1,0,1\n0,0,1,1\n", [], "f1", 2 / 3),
        ("y,.pred,.pred_lower,.pred_upper\n1.5,2,0,4\n2.5,2,0,4\n4,4,2,6\n", [], "mae", 1 / 3),
        ("y,pred,split\n1,1,train\n0,1,test\n1,1,test\n", [], "accuracy", 0.5),
    ],
)
def test_init_then_run(run_cli, tmp_path, text, options, metric, expected):
    (tmp_path / "p.csv").write_text(text, "utf-8")
    status, config = run_cli("init", "p.csv", *options)
    assert status == 0 and "# guess" in config
    results = evaluate_files(tmp_path, config, {})
    assert len(results.models) == 1, config
    assert value(results, metric) == approx(expected), config


def test_several_files_and_several_models(run_cli, tmp_path):
    files = {
        "truth.csv": "id,y\nk1,1\nk2,0\n",
        "a b.csv": "id,prob\nk2,0.2\nk1,0.9\n",
        "c.csv": "id,p_x,p_z\nk1,0.1,0.3\nk2,0.5,0.2\n",
    }
    write_files(tmp_path, "", files)
    results = evaluate_files(tmp_path, run_cli("init", *files)[1], {})
    assert {model.name: value(results, "roc_auc", model.name) for model in results.models} == {"a b": 1, "x": 0, "z": 1}


def test_what_cannot_be_known_is_left_to_the_user(run_cli, tmp_path):
    (tmp_path / "p.csv").write_text("kind,prob\nfraud,0.9\nok,0.1\n")
    status, message = run_cli("init", "p.csv")
    assert status == 2 and "--truth" in message
    config = run_cli("init", "p.csv", "--truth", "kind")[1]
    assert "line 3: positive" in refusal(evaluate_files, tmp_path, config, {})


def test_a_submission_is_joined_on_the_key_that_it_shares(run_cli, tmp_path):
    files = {"test.csv": "PassengerId,age,Survived\n1,30,1\n2,41,0\n", "sub.csv": "PassengerId,Survived\n2,0\n1,1\n"}
    write_files(tmp_path, "", files)
    results = evaluate_files(tmp_path, run_cli("init", *files, "--truth", "Survived")[1], {})
    assert [(model.name, value(results, "accuracy")) for model in results.models] == [("sub", 1)]


def test_two_arrays(run_cli, tmp_path):
    np.save(tmp_path / "truth.npy", [0, 1, 2])
    np.save(tmp_path / "net.npy", [[0.5, 0.3, 0.2], [0.1, 0.8, 0.1], [0.6, 0.2, 0.2]])
    assert value(evaluate_files(tmp_path, run_cli("init", "truth.npy", "net.npy")[1], {}), "accuracy") == approx(2 / 3)
