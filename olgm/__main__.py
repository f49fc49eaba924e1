from olgm.cli import main

main(prog_name="olgm")
