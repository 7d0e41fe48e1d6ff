from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from onlooker import Graph, OnlookerError
from onlooker.reward.tables import read_graph, read_paths
from onlooker.workflows import meadow

EDGES = "source,target,length,road\nhome,$park$,2,path\n$park$,work,2.5,path\nhome,work,3,street\n"
TRIPS = [["home", "$park$", "work"]] * 16 + [["home", "work"]] * 4


def write(folder, **files):
    Path(folder).mkdir()
    for name, text in files.items():
        Path(folder, f"{name}.csv").write_text(text)


def test_a_graph_with_named_nodes_is_learned_scored_and_routed(command):
    write(
        "town", edges=EDGES, paths="path,node\n" + "".join(f"{n},{at}\n" for n, trip in enumerate(TRIPS) for at in trip)
    )
    trained = command("train town --only reward -o model --hold-out 0.5 --json")[1]
    assert trained["converged"] and list(trained["weights"]) == ["length", "road=path", "road=street"]
    assert "data:image" in Path(trained["report"]).read_text()
    scored = command("evaluate model town --json")[1]
    exact = scored["scores"][1]
    assert (scored["paths"], scored["left_out"]) == (10, 10) and exact["value"] == pytest.approx(
        1 - exact["baseline_value"]
    )
    code, routed, _ = command("route model --start home --goal work --samples 3 --json")
    assert (code, routed["route"], len(routed["samples"])) == (0, TRIPS[0], 3) and Path(routed["output"]).exists()
    assert command("route model --start work --goal home")[:2] == (1, "There is no way from work to home.\n")
    assert "no node pub" in command("route model --start pub --goal home")[2]


def test_a_weight_that_no_choice_reveals_has_a_null_interval(command):
    edges = "source,target,length,toll\na,b,1,1\nb,c,1,0\nb,d,1,0\nd,c,1,0\n"  # every path pays the toll
    trips = ["abc", "abc", "abdc"] * 4
    write("town", edges=edges, paths="path,node\n" + "".join(f"{n},{at}\n" for n, t in enumerate(trips) for at in t))
    weights = command("train town --only reward -o model --set model=linear --json")[1]["weights"]
    assert weights["toll"]["interval"] is None


def test_a_map_needs_its_resolution(command):
    write("yard", paths="path,x,y\n" + "".join(f"{n},{x},{y}\n" for n in range(4) for x, y in [(0, n), (3, 4), (5, n)]))
    Image.fromarray(np.tile(np.arange(12, dtype=np.uint8) * 20, (10, 1))).save("yard/map.png")
    assert "--resolution" in command("train yard --only reward -o model")[2]
    assert command("train yard --only reward -o model --resolution 0.5 --hold-out 0.25")[0] == 0
    assert command("evaluate model yard --json")[1]["scores"][1]["baseline"] == "the straight line"
    route = command("route model --start 0,1 --goal 5.5,1 --json")[1]["route"]
    assert [route[0], route[-1]] == [[0, 1], [5.5, 1]]


def test_tables_as_people_save_them(tmp_path):
    (tmp_path / "edges.csv").write_text("Roads\n\nID;From;To;Length (m)\r\n1;9000000001;7;1,5\r\n2;7;8,0;2\r\n;;;\r\n")
    (tmp_path / "paths.csv").write_text("Trip\tStep\tNode\nb\t2\t8.0\na\t1\t9000000001\nb\t1\t7\na\t2\t7\n")
    graph = read_graph(tmp_path / "edges.csv")
    assert (graph.names, graph.columns, graph.features.tolist()) == ([7, 8, 9000000001], ["Length (m)"], [[1.5], [2]])
    paths = read_paths(tmp_path / "paths.csv", graph)
    assert {name: graph.numbers(path).tolist() for name, path in paths.items()} == {"a": [2, 0], "b": [0, 1]}


def test_the_demo_finds_that_rocks_cost_twice_as_much(tmp_path):
    assert meadow.demo(tmp_path, seed=0, side=12, walks=20)["rocks_over_grass"] == pytest.approx(2, abs=0.5)


def test_times_order_a_path_only_if_they_run_one_way(tmp_path):
    def read(*times):
        (tmp_path / "paths.csv").write_text("path,node,time\n" + "".join(f"1,{n},{at}\n" for n, at in enumerate(times)))
        return read_paths(tmp_path / "paths.csv", Graph([0], [1]))["1"].tolist()

    assert read("2026-03-02 10:01", "2026-03-02 9:59", "2026-03-01 23:00") == read(2.5, 1, 0) == ["2", "1", "0"]
    with pytest.raises(OnlookerError, match="to and fro"):
        read(0, 30, 12)
