// What is a row, a header, a label or a comment; and the keys that say so outright.
#include "helpers.hpp"

namespace kp::test {
namespace {

host::ReadOptions picking(const std::vector<std::string>& names) {
  host::ReadOptions options;
  for (const std::string& name : names) {
    const bool is_position = name.find_first_not_of("-0123456789") == std::string::npos;
    options.table.columns.push_back(
        {name, is_position ? std::optional<Int64>(std::stoll(name)) : std::nullopt});
  }
  return options;
}

host::ReadOptions with_header(bool header, Int64 skip_rows = 0) {
  return {.table = {.skip_rows = skip_rows, .header = header}};
}

}  // namespace

TEST_CASE("no row vanishes as a comment or a header") {
  const std::pair<const char*, const char*> cases[] = {
      {"a,b\n1,2\n#SPILL!,3\n6,7\n", "a.csv:3:1: error: '#SPILL!' is not a number"},
      {"a,b\n1,2\n########,5\n6,7\n", "a.csv:3:1"},
      {"a;b\n1;2\n#WERT!;5\n", "a.csv:3:1"},
      {"#NUM!,2\n3,4\n", "a.csv:1:1"},
      {"1\n########\n3\n", "a.csv:2:1"},
      {"1 2\n3 ########\n", "a.csv:2:3"},
      {"?,?,3\n4,5,6\n", "`header: true`"},
      {"-,-\n4,5\n", "`header: true`"},
      {"err,err,0.5\n4,5,6\n", "`header: true`"},
      {"ann,oslo,3.5\n1,2,4\n", "`header: true`"}};
  for (const auto& [text, report] : cases) CHECK_CONTAINS(refusal("a.csv", text), report);

  const Loaded colours = load("a.csv", "name,x\nred,1\n#ff8800,2\n% of all,3\n", picking({"x"}));
  CHECK(colours.values == Values{1, 2, 3});
  CHECK(load("a.csv", "#1,5\n#2,6\n", picking({"1"})).values == Values{5, 6});
  CHECK(load("a.csv", "ann,oslo,3\nbo,rome,4\n", picking({"2"})).values == Values{3, 4});

  CHECK_CONTAINS(load("a.csv", "site,x\nnorth,1\nTotal,1\n", picking({"x"})).notes, "as a total");

  const Loaded struck_out = load("a.txt", "1 2\n#3 4\n5 6\n");
  CHECK(struck_out.values == Values{1, 2, 5, 6});
  CHECK_CONTAINS(struck_out.notes, "comments with the shape of a row, skipped: 1, from line 2");
}

TEST_CASE("no row label or header cell becomes data") {
  const char* const labelled[] = {"\"p\" \"q\"\n\"1\" 20 30\n\"2\" 50 60\n",
                                  "\"p\",\"q\"\n\"1\",20,30\n\"2\",50,60\n",
                                  "\"\",\"p\",\"q\"\n\"1\",20,30\n\"2\",50,60\n",
                                  "p q\nnorth 20 30\nsouth 50 60\n",
                                  ",2020,2021\n7,20,30\n9,50,60\n",
                                  ",450,550\n0,20,30\n1,50,60\n"};
  for (const char* text : labelled) {
    INFO(text);
    CHECK(load("a.txt", text).values == Values{20, 30, 50, 60});
  }
  CHECK(load("a.csv", "error\n1\n2\n").values == Values{1, 2});
  CHECK_CONTAINS(load("a.txt", "p\n1 20\n2 50\n").notes, "`columns: 1`");
  CHECK_CONTAINS(refusal("a.txt", "p q\n1 20 30\n2 50 60\n"), "`columns:`");
  CHECK_CONTAINS(refusal("a.txt", "\"1\" 20 30\n\"2\" 50 60\n"), "`columns:`");
  CHECK_CONTAINS(refusal("a.csv", "0,1,2\n0.5,1.5,2.5\n"), "`header: true`");
  CHECK_CONTAINS(refusal("a.csv", "year,2020,2021\n1,5,6\n"), "`header: true`");
  CHECK_CONTAINS(refusal("a.csv", "site,2020,2021\nx,5,6\n", picking({"1", "2"})),
                 "`header: true`");
}

TEST_CASE("numbers read as Fortran and Windows print them") {
  const Loaded fortran = load("a.txt", " 4.5-120 -0.25+101 1.5D+02 1.0Q-1 .5E+001 1.+100\n");
  CHECK(fortran.values == Values{4.5e-120, -0.25e101, 150, 0.1, 5, 1e100});

  const Values windows =
      load("a.txt", "1.#INF -1.#INF00e+000 +Infinity -1.#IND 1.#QNAN0 -nan(ind) 1.#SNAN\n").values;
  REQUIRE(windows.size() == 7);
  CHECK(Values(windows.begin(), windows.begin() + 3) == Values{INFINITY, -INFINITY, INFINITY});
  for (std::size_t i = 3; i < windows.size(); ++i) CHECK(std::isnan(windows[i]));

  for (const char* text : {"1 2\n3 2020-123\n", "1 2\n3 ******\n", "1 2\n3 1.#J\n"}) {
    CHECK_CONTAINS(refusal("a.txt", text), "a.txt:2:3");
  }
}

TEST_CASE("comments start with #, % or !") {
  const std::string mark = GENERATE("#", "%", "!");
  const std::string text = mark + " Model: plate\n" + mark + "Nodes: 2\n1 2 " + mark + " first\n" +
                           mark + "\n3 4\n" + mark + " end\n";
  CHECK(load("a.txt", text).values == Values{1, 2, 3, 4});
  CHECK(load("a.txt", mark + " x y\n1 2\n3 4\n", picking({"y"})).values == Values{2, 4});
  CHECK_CONTAINS(refusal("a.csv", "1,2\n3,4 %\n"), "a.csv:2:");
}

TEST_CASE("columns are picked by name or position, and the others may hold anything") {
  const std::string text = GENERATE(
      "day,length,width,kind\n2026-01-05,5.1,3.5,oak\n2026-01-06,4.9,3,\"elm, \"\"old\"\"\"\n",
      "Trees\n\nday;length;width;kind\n5.1.2026;5,1;3,5;oak 1\n6.1.2026;4,9;3;elm 2\n",
      "day\tlength\twidth\tkind\n5 Jan 2026\t5.1\t3.5\t#REF!\n6 Jan 2026\t4.9\t3\t\n");
  INFO(text);
  const Loaded both = load("a.csv", text, picking({"width", "length"}));
  CHECK(both.type.shape == Shape{2, 2});
  CHECK(both.values == Values{3.5, 5.1, 3, 4.9});
  CHECK(load("a.csv", text, picking({"2", "length", "-2"})).values ==
        Values{3.5, 5.1, 3.5, 3, 4.9, 3});

  host::ReadOptions one = picking({"1"});
  CHECK(load("a.csv", text, one).type.shape == Shape{2, 1});
  one.table.is_one_column = true;
  CHECK(load("a.csv", text, one).type.shape == Shape{2});

  CHECK_CONTAINS(refusal("a.csv", text), "`columns:`");
  CHECK_CONTAINS(refusal("a.csv", text, picking({"lenght"})), "did you mean 'length'?");
  CHECK_CONTAINS(refusal("a.csv", text, picking({"4"})), "from 0 to 3");
}

TEST_CASE("a column's name may be a year, and must be its own") {
  CHECK(load("a.csv", "site,2020,2021\nx,5,6\ny,7,8\n", picking({"2021"})).values == Values{6, 8});
  CHECK_CONTAINS(refusal("a.csv", "a,a\n1,2\n", picking({"a"})), "several columns");
  CHECK_CONTAINS(refusal("a.csv", "1,2\n3,4\n", picking({"a"})), "no column called 'a'");
  CHECK_CONTAINS(refusal("a.npy", fixture("version1.npy"), picking({"0"})), "no table of text");
}

TEST_CASE("header and skip_rows overrule the reader's judgement") {
  CHECK(load("a.csv", "0,1,2\n0.5,1.5,2.5\n", with_header(true)).values == Values{0.5, 1.5, 2.5});
  CHECK(load("a.csv", "0,1,2\n0.5,1.5,2.5\n", with_header(false)).values.size() == 6);
  CHECK(load("a.csv", "# made by hand\n400,500\n1,2\n", with_header(true)).values == Values{1, 2});
  CHECK(load("a.txt", "2 \"rows\n\n7\n1 2\n3 4\n", with_header(false, 3)).values ==
        Values{1, 2, 3, 4});
  CHECK(load("a.txt", "9\n10 20\n1 2\n", with_header(true, 1)).values == Values{1, 2});
  CHECK_CONTAINS(refusal("a.csv", "x,y\n1,2\n", with_header(false)), "a.csv:1:1");
  CHECK_CONTAINS(refusal("a.csv", "1,2\n", with_header(false, 5)), "holds no numbers");
  CHECK_CONTAINS(refusal("a.txt", "2\n1 2\n3 4\n"), "`skip_rows:`");
}

TEST_CASE("one long row costs no more than as many short ones") {
  constexpr int count = 100'000;
  const auto seconds = [](const char* cell) {
    std::string text;
    for (int i = 0; i < count; ++i) text += cell;
    const Scratch scratch;
    const auto path = scratch.write("a.txt", text);
    const std::clock_t start = std::clock();
    CHECK(host::open_tensor(path, {})->type().size() == count);
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  CHECK(seconds("1.25 ") < 20 * seconds("1.25\n"));
}

}  // namespace kp::test
