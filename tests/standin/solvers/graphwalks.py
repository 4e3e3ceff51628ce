import re

from standin.solution import Solution


def solve(prompt):
    asked = re.search(
        r"^(?:Find the parents of node (\w+)|Perform a BFS from node (\w+) with depth (\d+))\.", prompt, re.M
    )
    if not asked:
        return None
    edges, used = list(re.finditer(r"(\w{10}) -> (\w{10})", prompt)), []
    if asked[1]:
        used = [edge for edge in edges if edge[2] == asked[1] != edge[1]]
        found = {edge[1] for edge in used}
    else:
        depths = {asked[2]: 0}
        for depth in range(int(asked[3])):
            for edge in edges:
                if depths.get(edge[1]) == depth and edge[2] not in depths:
                    depths[edge[2]] = depth + 1
                    used.append(edge)
        found = {node for node, depth in depths.items() if depth == int(asked[3])}
    return Solution(f"Final Answer: [{', '.join(sorted(found))}]\n", tuple(edge.start() for edge in used))
