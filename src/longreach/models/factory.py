"""Makes the model that a spec describes: one provider, a fleet of replicas, or a pool of Ray workers."""

from longreach.models.base import Model, providers
from longreach.models.replicas import Fleet
from longreach.models.spec import ModelSpec


def make_model(spec: ModelSpec, ray: str | None = None) -> Model:
    """Make a model. `ray` is the address of a cluster for a model that would run in this process."""
    kind = providers.get(spec.provider)
    if ray is not None and spec.provider == "hf":
        from longreach.models.ray_pool import RayPool

        return RayPool(spec, ray)
    if not spec.replicas:
        return kind.create(spec)
    urls = dict.fromkeys([spec.base_url, *spec.replicas] if spec.base_url else spec.replicas)
    return Fleet(spec, [kind.create(spec.model_copy(update={"base_url": url, "replicas": ()})) for url in urls])
