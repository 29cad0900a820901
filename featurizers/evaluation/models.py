"""The models that judge candidates. Their fields are all the parameters that a request may set."""

from importlib import import_module
from typing import Annotated, Any, ClassVar, Literal, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict, Field

from ..training.target import Task

Positive: TypeAlias = Annotated[float, Field(ge=1e-9, le=1e9)]
Count: TypeAlias = Annotated[int, Field(ge=1, le=100_000)]
ClassWeight: TypeAlias = Literal["balanced"] | None


class Model(BaseModel):
    """Parameters have scikit-learn's names and, unless the default here differs, its defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)

    kind: str
    name: str | None = Field(
        default=None, min_length=1, max_length=200, description="Left out: the kind, numbered if repeated."
    )

    classifier: ClassVar[str]  # under `sklearn`
    regressor: ClassVar[str | None] = None
    takes_missing: ClassVar[bool] = False  # in dense features; no model takes them in sparse ones
    takes_sparse: ClassVar[bool] = True

    @property
    def takes_negative(self) -> bool:
        return True

    @property
    def parameters(self) -> dict[str, Any]:
        return self.model_dump(exclude={"kind", "name"})

    def build(self, task: Task, seed: int) -> Any:
        """A fresh estimator. A regressor passes over the parameters that are about classes."""
        path = self.classifier if task == "classification" else self.regressor
        module, _, name = str(path).partition(".")
        estimator = getattr(import_module(f"sklearn.{module}"), name)()
        known, wanted = estimator.get_params(), {**self.parameters, "random_state": seed}
        return estimator.set_params(**{key: value for key, value in wanted.items() if key in known})


class MultinomialNB(Model):
    kind: Literal["multinomial_nb"] = "multinomial_nb"
    alpha: Positive = 0.03
    fit_prior: bool = True

    classifier = "naive_bayes.MultinomialNB"

    @property
    def takes_negative(self) -> bool:
        return False


class BernoulliNB(Model):
    kind: Literal["bernoulli_nb"] = "bernoulli_nb"
    alpha: Positive = 1.0
    binarize: float = Field(default=0.0, ge=0, description="A feature is present above this value.")
    fit_prior: bool = True

    classifier = "naive_bayes.BernoulliNB"


class GaussianNB(Model):
    kind: Literal["gaussian_nb"] = "gaussian_nb"
    var_smoothing: Positive = 1e-9

    classifier = "naive_bayes.GaussianNB"
    takes_sparse = False


class Dmnb(Model):
    kind: Literal["dmnb"] = "dmnb"
    iterations: int = Field(default=1, ge=1, le=100, description="Passes over the training rows.")
    binary: bool = Field(default=True, description="Use only whether a feature is above 0.")

    @property
    def takes_negative(self) -> bool:
        return self.binary

    def build(self, task: Task, seed: int) -> Any:
        from .dmnb import DiscriminativeNB

        return DiscriminativeNB(self.iterations, self.binary, seed)


class LinearSvm(Model):
    kind: Literal["linear_svm"] = "linear_svm"
    C: Positive = 0.5
    class_weight: ClassWeight = None
    max_iter: Count = 1000

    classifier = "svm.LinearSVC"
    regressor = "svm.LinearSVR"


class Logistic(Model):
    kind: Literal["logistic"] = "logistic"
    C: Positive = 1.0
    class_weight: ClassWeight = None
    max_iter: Count = 1000

    classifier = "linear_model.LogisticRegression"

    def build(self, task: Task, seed: int) -> Any:
        estimator = super().build(task, seed)
        defaults = type(estimator)().get_params()
        if "alpha" in defaults:  # it takes the place of C from scikit-learn 1.10 on
            estimator.set_params(alpha=1 / self.C, **{key: defaults[key] for key in defaults.keys() & {"C"}})
        return estimator


class _Trees(Model):
    max_depth: Count | None = None
    min_samples_leaf: Count = 1
    class_weight: ClassWeight = None

    takes_missing = True


class Tree(_Trees):
    kind: Literal["tree"] = "tree"

    classifier = "tree.DecisionTreeClassifier"
    regressor = "tree.DecisionTreeRegressor"


class Forest(_Trees):
    kind: Literal["forest"] = "forest"
    n_estimators: int = Field(default=100, ge=1, le=2000)

    classifier = "ensemble.RandomForestClassifier"
    regressor = "ensemble.RandomForestRegressor"


class Boosting(Model):
    kind: Literal["boosting"] = "boosting"
    learning_rate: float = Field(default=0.1, gt=0, le=1)
    max_iter: int = Field(default=100, ge=1, le=2000)
    max_leaf_nodes: int = Field(default=31, ge=2, le=1024)
    max_depth: Count | None = None
    min_samples_leaf: Count = 20
    l2_regularization: float = Field(default=0.0, ge=0, le=1e9)
    class_weight: ClassWeight = None

    classifier = "ensemble.HistGradientBoostingClassifier"
    regressor = "ensemble.HistGradientBoostingRegressor"
    takes_missing = True
    takes_sparse = False


class Knn(Model):
    kind: Literal["knn"] = "knn"
    n_neighbors: int = Field(default=5, ge=1, le=1000)
    weights: Literal["uniform", "distance"] = "uniform"
    metric: Literal["euclidean", "manhattan", "cosine"] = "euclidean"

    classifier = "neighbors.KNeighborsClassifier"
    regressor = "neighbors.KNeighborsRegressor"


class Ridge(Model):
    kind: Literal["ridge"] = "ridge"
    alpha: Positive = 1.0
    class_weight: ClassWeight = None

    classifier = "linear_model.RidgeClassifier"
    regressor = "linear_model.Ridge"


AnyModel: TypeAlias = (
    MultinomialNB
    | BernoulliNB
    | GaussianNB
    | Dmnb
    | LinearSvm
    | Logistic
    | Tree
    | Forest
    | Boosting
    | Knn
    | Ridge
)
MODELS: dict[str, type[Model]] = {each.model_fields["kind"].default: each for each in get_args(AnyModel)}
