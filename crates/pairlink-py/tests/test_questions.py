"""`similar`, `audit`, `features`, `update`, and the filters of `recommend`."""

import pandas as pd
import pytest

import pairlink


@pytest.fixture(scope="module")
def views() -> pd.DataFrame:
    rows = [(user, 100 + user % 3 * 8 + film) for user in range(60) for film in range(8) if (film + user // 3) % 4]
    return pd.DataFrame([*rows, (0, 109)], columns=["source", "target"])


@pytest.fixture(scope="module")
def model(views: pd.DataFrame) -> pairlink.Model:
    return pairlink.fit(views, directed=True, folds=3)


def test_recommendations_follow_nodes_and_allowed_lists(model: pairlink.Model) -> None:
    assert list(model.recommend([4, 3], top=1).source) == [4, 3]
    assert list(model.recommend(0, targets=[104, 120, 101]).target) == [104, 120]
    assert list(model.recommend(100, as_target=True, sources=[12, 1, 3]).source) == [12, 1]
    assert set(model.recommend(neighbours=[117, 118, 119], top=3).target.astype(int)) <= {116, 120, 121, 122, 123}
    with pytest.raises(ValueError, match="empty"):
        model.recommend(targets=[])


def test_similar_nodes_and_audit_keep_the_id_type(model: pairlink.Model) -> None:
    assert list(model.similar(116, top=1).id) == [120]
    assert model.audit(top=1)[["source", "target"]].to_numpy().tolist() == [[0, 109]]


def test_update_returns_a_model_without_the_hidden_edge_of_features(model: pairlink.Model) -> None:
    pairs = pd.DataFrame({"source": [0], "target": [101]})
    smaller_model = model.update(remove=pairs)
    pd.testing.assert_frame_equal(model.features(pairs), smaller_model.features(pairs))
    assert list(smaller_model.recommend(0, targets=[101]).target) == [101]
    assert smaller_model.update(pairs).recommend(0, targets=[101]).empty
    assert 104 not in set(model.update(remove_nodes=[104]).recommend(0).target)


def test_grid_selects_the_better_value(views: pd.DataFrame) -> None:
    result = pairlink.compare(views, "katz", runs=1, grid={"length": [2, 3]})
    assert result.auc[0] == pairlink.compare(views, "katz", runs=1, length=3).auc[0]


def test_low_ratings_are_dislikes(views: pd.DataFrame) -> None:
    ratings = pd.concat([views.assign(stars=5), pd.DataFrame({"source": [0], "target": [104], "stars": [1]})])
    rated_model = pairlink.fit(ratings, "l3", rating="stars")
    assert list(rated_model.recommend(0, targets=[100, 104]).target) == [100]
    updated_model = rated_model.update(pd.DataFrame({"source": [0], "target": [100], "stars": [2]}))
    assert updated_model.explain(0, 100).probability == 0
