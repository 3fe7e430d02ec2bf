"""Storing definitions by their content, and compiling each once."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import partial

from app.contract.catalog import Catalog
from app.engine.blueprint import Blueprint, Bundle, Definition
from app.engine.cache import Recent
from app.engine.identity import Identity
from app.engine.implied import with_implied_dependencies
from app.store import definitions
from app.store.database import Session
from app.store.vault import Vault
from app.template.parameters import pseudo_parameters
from app.template.template import Template
from app.template.values import Json


@dataclass(frozen=True)
class Draft:
    """A definition or bundle, ready to be stored."""

    id: str
    bundle_id: str | None
    sealed: bytes


class Library:
    def __init__(self, vault: Vault, catalog: Catalog, region: str) -> None:
        self._vault, self._catalog, self._region = vault, catalog, region
        self._bundles: Recent[Bundle] = Recent(64)
        self._definitions: Recent[Definition] = Recent(256)
        self._blueprints: Recent[Blueprint] = Recent(256)

    def draft(self, content: Bundle | Definition) -> Draft:
        body = {field.name: getattr(content, field.name) for field in fields(content)}
        text = json.dumps(body)
        draft = Draft(self._vault.digest(text), body.get("bundle_id"), self._vault.seal(body))
        # What is cached has been through JSON, so this process sees exactly what another would read.
        if isinstance(content, Bundle):
            if self._bundles.get(draft.id) is None:
                self._bundles.put(draft.id, Bundle(**json.loads(text)))
        elif self._definitions.get(draft.id) is None:
            self._definitions.put(draft.id, Definition(**json.loads(text)))
        return draft

    def bundle(self, session: Session, bundle_id: str) -> Bundle:
        return self._bundles.get(bundle_id) or self._bundles.put(bundle_id, Bundle(**self._read(session, bundle_id)))

    def definition(self, session: Session, definition_id: str) -> Definition:
        cached = self._definitions.get(definition_id)
        return cached or self._definitions.put(definition_id, Definition(**self._read(session, definition_id)))

    def blueprint(self, session: Session, definition_id: str, stack: Identity) -> Blueprint:
        if cached := self._blueprints.get(definition_id) or self._blueprints.get((definition_id, stack.id)):
            return cached
        return self.compile(session, definition_id, self.definition(session, definition_id), stack)

    def compile(self, session: Session, definition_id: str, definition: Definition, stack: Identity) -> Blueprint:
        bundle = self.bundle(session, definition.bundle_id)
        built = Blueprint(definition, bundle, partial(self.pseudo_parameters, stack), id=definition_id)
        built.resources = with_implied_dependencies(built, self._catalog)
        return self._blueprints.put(definition_id if built.fits_any_stack else (definition_id, stack.id), built)

    def pseudo_parameters(self, stack: Identity, template: Template) -> Mapping[str, Json]:
        return pseudo_parameters(
            template, stack_name=stack.name, stack_id=stack.id, project_id=stack.project, region=self._region
        )

    def _read(self, session: Session, definition_id: str) -> Json:
        return self._vault.open(definitions.get(session, definition_id))
