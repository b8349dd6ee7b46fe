import unittest

from run import fuzz
from seeds import SEEDS


class Inputs(unittest.TestCase):
    def test_the_seeds_and_every_input_that_once_failed(self):
        self.assertEqual([target for target in SEEDS if not fuzz(target, seconds=0)], [])
