<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-4095" speed="1Gf" bw="100Gbps" lat="250ns"
           sharing_policy="SPLITDUPLEX" topology="FAT_TREE" topo_parameters="2;64,64;1,64;1,1"/>
</platform>
