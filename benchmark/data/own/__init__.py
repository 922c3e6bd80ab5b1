"""Users' tables as people save them: first the cells, then types, roles and checks."""
