-- Digests that can outlive a claim's words become `salt:digest`, as knowledge/salting.py writes them.
CREATE TEMPORARY MACRO salted(plain, salt) AS salt || ':' || left(sha256(salt || plain), 24);

UPDATE knowledge_log
SET body = json_merge_patch(body, json_object('address', json_object(
    'replaces', salted(body ->> '$.address.replaces', meta.value)
)))
FROM meta
WHERE meta.key = 'salt' AND (body ->> '$.address.replaces') IS NOT NULL;

UPDATE knowledge_log
SET body = json_merge_patch(body, json_object('address', json_object(
    'entity', salted(body ->> '$.address.entity', meta.value),
    'key', salted(body ->> '$.address.key', meta.value),
    'value', salted(body ->> '$.address.value', meta.value)
)))
FROM meta
WHERE meta.key = 'salt' AND (body ->> '$.address') IS NOT NULL AND (body ->> '$.words') IS NULL;

UPDATE knowledge_log
SET body = json_merge_patch(body, json_object(
    'entities', list_transform(body ->> '$.entities[*]', lambda plain: salted(plain, meta.value))
))
FROM meta
WHERE meta.key = 'salt' AND (body ->> '$.entities') IS NOT NULL;

DROP MACRO salted;
