"""Replies in the form of OpenML's, for the `server` fixture."""

import hashlib

NAMESPACE = 'xmlns:oml="http://openml.org/openml"'


def elements(**fields):
    return "".join(f"<oml:{key}>{value}</oml:{key}>" for key, value in fields.items())


def serve_dataset(server, arff, number=7, **fields):
    arff = arff.encode() if isinstance(arff, str) else arff
    usual = {"id": number, "name": "toy", "version": 1, "format": "ARFF", "status": "active"}
    usual |= {"url": f"{server.url}/{number}.arff", "parquet_url": f"{server.url}/a/{number}.pq"}
    body = elements(**usual | {"md5_checksum": hashlib.md5(arff).hexdigest()} | fields)
    description = f"<oml:data_set_description {NAMESPACE}>{body}</oml:data_set_description>"
    server.routes[f"/api/v1/xml/data/{number}"] = [description.encode()]
    server.routes[f"/{number}.arff"] = [arff]


def serve_task(server, splits, target, kind=(2, "Supervised Regression"), folds=""):
    """Task 3 on dataset 7. `splits` maps (repeat, fold) to the training and test rows."""
    method = "crossvalidation" if folds else "holdout"
    task = f"""<oml:task {NAMESPACE}>{elements(task_id=3, task_type_id=kind[0], task_type=kind[1])}
      <oml:input name="source_data">
        {elements(data_set=elements(data_set_id=7, target_feature=target))}</oml:input>
      <oml:input name="estimation_procedure"><oml:estimation_procedure>
        {elements(id=1, type=method, data_splits_url=f"{server.url}/splits")}
        <oml:parameter name="number_repeats">{len({key[0] for key in splits})}</oml:parameter>
        <oml:parameter name="number_folds">{folds}</oml:parameter>
      </oml:estimation_procedure></oml:input></oml:task>"""
    lines = ["@relation s", "@attribute type {TRAIN,TEST}"]
    lines += [*(f"@attribute {name} numeric" for name in ("rowid", "repeat", "fold")), "@data"]
    for (repeat, fold), sides in splits.items():
        for side, rows in zip(("TRAIN", "TEST"), sides, strict=True):
            lines += [f"{side},{row},{repeat},{fold}" for row in rows]
    server.routes["/api/v1/xml/task/3"] = [task.encode()]
    feature = elements(index=0, name=target, data_type="numeric")
    features = f"<oml:data_features {NAMESPACE}>{elements(feature=feature)}</oml:data_features>"
    server.routes["/api/v1/xml/data/features/7"] = [features.encode()]
    server.routes["/splits"] = ["\n".join(lines).encode()]


def refusal(code, message):
    body = f"<oml:error {NAMESPACE}>{elements(code=code, message=message)}</oml:error>"
    return {"status": 412, "body": body.encode()}
