<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
  <object type="Machine">
    <info name="HostName" value="n9.example"/>
    <object type="Package">
      <object type="Core"><object type="PU"/><object type="PU"/></object>
      <object type="Core"><object type="PU"/><object type="PU"/></object>
      <object type="Core"><object type="PU"/><object type="PU"/></object>
    </object>
    <object type="Package">
      <object type="Core"><object type="PU"/><object type="PU"/></object>
      <object type="Core"><object type="PU"/><object type="PU"/></object>
      <object type="Core"><object type="PU"/><object type="PU"/></object>
    </object>
    <object type="OSDev" name="eth0" osdev_type="2"/>
    <object type="OSDev" name="mlx5_0" osdev_type="3">
      <info name="NodeGUID" value="0000:0000:0000:0910"/>
      <info name="Port1State" value="4"/>
      <info name="Port1LID" value="0xb"/>
    </object>
  </object>
</topology>
