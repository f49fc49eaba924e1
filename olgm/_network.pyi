from olgm.graph import Graph

class Network:
    units: int
    cyclic_state: int
    def __init__(self, graph: Graph) -> None: ...
