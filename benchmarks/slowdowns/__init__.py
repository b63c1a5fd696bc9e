"""Does `tb-itt diff` name planted slowdowns, and keep quiet about identical runs?"""
