"""TensorBoard imports TensorFlow where it finds it, which takes longer than most tests.

The tests of Keras and of the installed package set their own PYTHONPATH, and get the real one.
"""

raise ModuleNotFoundError("TensorFlow is hidden from this test", name="tensorflow")
