import re

from support import BUILD, ROOT, ClusterTest, run


class InstalledLibrary(ClusterTest):
    def succeed(self, *command):
        result = run(*command)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def test_the_readme_shows_the_example_that_is_built(self):
        shown = re.findall(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
        self.assertEqual(shown, [(ROOT / "examples/hello.cc").read_text()])

    def test_the_examples_build_against_an_installation_and_run(self):
        prefix, build = self.cluster.scratch / "prefix", self.cluster.scratch / "examples"
        self.succeed("cmake", "--install", BUILD, "--prefix", prefix)
        includes = set()
        for header in (prefix / "include").rglob("*.h"):
            includes.update(re.findall(r'#include [<"](.*)[>"]', header.read_text()))
        self.assertIn("regiondb/status.h", includes)
        self.assertEqual([name for name in includes
                          if not re.fullmatch(r"\w+|regiondb/\w+\.h", name)], [])

        self.succeed("cmake", "-S", ROOT / "examples", "-B", build, "-G", "Ninja",
                     f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror")
        self.succeed("cmake", "--build", build)
        address = self.cluster.json("status")["servers"][0]["address"]
        self.assertEqual(self.succeed(build / "hello", address),
                         "ada was born in 1815\nturing was born in 1912\n")
        self.assertEqual(self.succeed(build / "readings", address).split()[1::2], ["9", "8"])
